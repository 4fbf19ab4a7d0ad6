use std::{ffi::OsString, process::Command};

use super::Row;

const COLUMNS: &str = "pid=,ppid=,stat=,lstart=";

fn ps(args: &[&str]) -> String {
    let output = Command::new("ps").args(args).env("LC_ALL", "C").env("TZ", "UTC").output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

pub(crate) fn row(pid: u32) -> Option<Row> {
    parse_line(&ps(&["-o", COLUMNS, "-p", &pid.to_string()]))
}

pub(crate) fn rows() -> Vec<Row> {
    ps(&["-A", "-o", COLUMNS]).lines().filter_map(parse_line).collect()
}

/// `ps` joins the arguments with spaces, so one that holds a space comes back as two.
pub(crate) fn command_line(pid: u32) -> Vec<OsString> {
    ps(&["-ww", "-o", "command=", "-p", &pid.to_string()]).split_whitespace().map(OsString::from).collect()
}

/// `ps` prints the environment after the arguments. The count keeps a mere argument from passing for an entry.
pub(crate) fn has_environment_entry(pid: u32, entry: &str) -> bool {
    let count = |flags| {
        ps(&[flags, "-o", "command=", "-p", &pid.to_string()]).split_whitespace().filter(|word| *word == entry).count()
    };
    let with_environment = count("-wwE");
    with_environment > 0 && with_environment > count("-ww")
}

fn parse_line(line: &str) -> Option<Row> {
    let mut fields = line.split_whitespace();
    Some(Row {
        pid: fields.next()?.parse().ok()?,
        parent: fields.next()?.parse().ok()?,
        is_zombie: fields.next()?.starts_with('Z'),
        started: fields.collect::<Vec<_>>().join(" "),
    })
}
