//! What can be learnt about a shell command without running it.

use std::{
    collections::BTreeMap,
    path::Path,
    process::{Command, Stdio},
};

use crate::render::{doctor::Diagnosis, text};

/// `command -v` alone would accept a file that cannot be run.
const FIND: &str = r#"case $0 in */*) [ -f "$0" ] && [ -x "$0" ] ;; *) command -v "$0" ;; esac"#;

pub fn examine(name: &str, line: &str, env: &BTreeMap<String, String>, root: &Path, remedy: &str) -> Diagnosis {
    let passes = |args: &[&str]| {
        let mut shell = Command::new(woodward_process::shell());
        shell.args(args).envs(env).current_dir(root).stdin(Stdio::null());
        shell.output().is_ok_and(|output| output.status.success())
    };
    if !passes(&["-n", "-c", line]) {
        return Diagnosis::failed(format!("{name}: the shell cannot read `{}`", text::line(line)), remedy);
    }
    let is_plain = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    match line.split_whitespace().next().filter(is_plain) {
        Some(program) if !passes(&["-c", FIND, program]) => Diagnosis::failed(
            format!("{name}: there is no program `{program}`"),
            format!("install it and make it executable, or {remedy}"),
        ),
        Some(program) => Diagnosis::Fine(format!("{name}: `{program}` is there; it was not started")),
        None => Diagnosis::Fine(format!("{name}: the shell can read its command; it was not started")),
    }
}
