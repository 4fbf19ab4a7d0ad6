//! The sandbox proves itself before any agent starts.

use crate::support::*;

/// Starts a program on a kernel that seems to have no Landlock: a seccomp filter answers its first call with ENOSYS.
const WITHOUT_LANDLOCK: &str = r#"
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (0x06, 0, 0, 0x50000 | 38), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl, word = ctypes.CDLL(None).prctl, ctypes.c_ulong
assert prctl(38, word(1), word(0), word(0), word(0)) == 0
assert prctl(22, word(2), struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execvp(sys.argv[1], sys.argv[1:])
"#;

#[cfg(target_os = "linux")]
#[test]
fn where_no_write_can_be_stopped_no_agent_starts_until_the_user_says_so() {
    const LINE: &str = "sandbox.mode = \"off\"";
    let project = quick().ticket(ticket("A-1")).create();
    let settings = "workflow = 'quick'\nbacklog = 'backlog.md'\nagents.default.command = 'touch a.txt'\n";
    project.write("woodward.toml", settings);
    let on_old_kernel = |command: &str| {
        let mut python = project.scratch.command("python3");
        python.args(["-c", WITHOUT_LANDLOCK, "woodward", command]).current_dir(&project.root);
        Running::start(&project.scratch, &mut python).finish()
    };

    on_old_kernel("run").exits(2).says("no agent starts").says(LINE);
    on_old_kernel("doctor").exits(1).prints(LINE);
    project.git().assert_landed(&[]);

    project.write("woodward.toml", format!("{LINE}\n{settings}"));
    on_old_kernel("doctor").ok().prints("it is off");
    on_old_kernel("run").ok();
    project.git().assert_landed(&["A-1"]);
}

#[test]
fn doctor_says_what_is_in_force_and_warns_of_a_wide_opening() {
    let mut project = quick().settings("sandbox.write = ['~']").create();
    std::fs::create_dir(project.scratch.join("home/.ssh")).unwrap();
    project.variables = vec![("NPM_TOKEN", "made-up-token")];

    let doctor = project.woodward(&["doctor", "--quick"]).ok().prints("stopped a write").prints("NPM_TOKEN");

    assert_lacks(doctor.prints("home, and so ").prints("home/.ssh"), "made-up-token");
}
