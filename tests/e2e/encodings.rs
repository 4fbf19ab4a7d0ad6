//! Every file of the user's is read alike: as UTF-8, or as UTF-16 by its byte-order mark.

use crate::support::*;

const STOP_FILE: &str = ".github/guardian/STOP_ALL";

fn utf_16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn one_bad_byte_refuses_a_backlog_and_names_its_line() {
    let project = quick().create();
    project.write("../menu.md", ["## A-1: Open the café\n\nIt".as_bytes(), b"\x92s late.\n"].concat());

    project.woodward(&["run", "../menu.md"]).exits(2).warns("menu.md:3").warns("save it as UTF-8");
    project.git().assert_landed(&[]);
}

#[test]
fn a_stop_file_stops_in_utf_16_and_when_it_cannot_be_read() {
    let project = quick().ticket(ticket("A-1")).create();

    project.write(STOP_FILE, utf_16("STOP\r\n"));
    project.run().exits(3).prints("STOP_ALL says STOP");
    project.write(STOP_FILE, &utf_16("STOP\r\n")[2..]);
    project.run().exits(3).prints("STOP_ALL:1").prints("UTF-8");
    project.git().assert_landed(&[]);

    project.write(STOP_FILE, utf_16("CLEAR\r\n"));
    project.run().ok();
    project.git().assert_landed(&["A-1"]);
}

#[test]
fn an_instruction_file_is_read_in_utf_16_and_reported_when_it_is_not_text() {
    let project = quick().settings("governance_version = '2.0'").ticket(ticket("A-1")).create();
    project.write(".github/governance/stale.md", utf_16("GOVERNANCE_VERSION: 1.0\r\n"));
    project.write(".github/governance/latin.md", b"Rules\nCaf\xe9\n");

    project.run().ok().warns("latin.md:2");
    assert_eq!(project.log().only(event("INSTRUCTION_MISALIGNMENT"))["actual_version"], "1.0");
}
