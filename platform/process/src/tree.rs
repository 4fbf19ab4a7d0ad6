//! Processes and their kin.

use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
};

use crate::{ProcessId, Signal, table};

/// Returns whether the process, or one of its ancestors, has a command line that passes the test.
pub fn has_ancestor(pid: u32, test: impl Fn(&[OsString]) -> bool) -> bool {
    // The table changes while it is read, so a chain of parents could lead in a circle.
    let mut seen = HashSet::new();
    std::iter::successors(Some(pid), |pid| Some(table::row(*pid)?.parent))
        .take_while(|pid| *pid != 0 && seen.insert(*pid))
        .any(|pid| test(&table::command_line(pid)))
}

/// Returns the living children of the process, their children, and so on, whatever group or session they are in.
pub fn descendants(pid: u32) -> Vec<ProcessId> {
    let mut children: HashMap<u32, Vec<table::ProcessRow>> = HashMap::new();
    for row in table::rows() {
        children.entry(row.parent).or_default().push(row);
    }
    let (mut found, mut parents) = (Vec::new(), vec![pid]);
    while let Some(parent) = parents.pop() {
        for row in children.remove(&parent).unwrap_or_default() {
            parents.push(row.pid);
            found.extend(ProcessId::of_row(row));
        }
    }
    found
}

/// Kills every other process whose environment has exactly this entry. The value must be ours alone, as a worker's id is.
pub fn kill_marked(variable: &str, value: &str) {
    let entry = format!("{variable}={value}");
    let mut killed = HashSet::from([ProcessId::current()]);
    // A process may fork between the listing and the signal, so list again until nothing new turns up.
    loop {
        let marked: Vec<ProcessId> = table::rows()
            .into_iter()
            .filter_map(ProcessId::of_row)
            .filter(|process| !killed.contains(process) && table::has_environment_entry(process.pid, &entry))
            .collect();
        if marked.is_empty() {
            return;
        }
        for process in marked {
            process.signal(Signal::Kill);
            killed.insert(process);
        }
    }
}

/// Makes this process the parent of each of its descendants that loses its own, so that none can leave the tree.
/// Returns false where the system cannot do that.
pub fn adopt_orphans() -> bool {
    #[cfg(target_os = "linux")]
    return rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok();
    #[cfg(not(target_os = "linux"))]
    false
}

/// Sets the short name that `ps` and `top` show, where the system has one. Linux keeps 15 bytes of it. Call it from
/// the main thread.
pub fn name_process(name: &str) {
    let Ok(_name) = std::ffi::CString::new(name) else { return };
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(&_name);
}

#[cfg(test)]
mod tests {
    use std::{
        io::{BufRead, BufReader},
        os::unix::process::ExitStatusExt,
        process::{Child, Command, Stdio},
    };

    use super::*;

    /// Starts a shell that has printed its child's pid, and that ends when the child does.
    fn shell_with_child(mark: &str) -> (Child, ProcessId) {
        let mut shell = Command::new("sh");
        shell.args(["-c", "sh -c 'echo $$; exec sleep 600'; exit $?", mark]).env("WOODWARD_TEST_MARK", mark);
        let mut shell = shell.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(shell.stdout.take().unwrap()).read_line(&mut line).unwrap();
        (shell, ProcessId::of(line.trim().parse().unwrap()).unwrap())
    }

    #[test]
    fn kin_is_found_in_both_directions() {
        let (mut shell, child) = shell_with_child("the-elder");
        assert_eq!(descendants(shell.id()), std::slice::from_ref(&child));
        assert!(descendants(std::process::id()).contains(&child));
        let is_elder = |words: &[OsString]| words.last().is_some_and(|word| word == "the-elder");
        assert!(has_ancestor(child.pid, is_elder));
        assert!(!has_ancestor(std::process::id(), is_elder));
        child.signal(Signal::Kill);
        shell.wait().unwrap();
    }

    #[test]
    fn only_the_exact_mark_is_killed() {
        let mark = format!("mark-{}", std::process::id());
        let (mut marked, _) = shell_with_child(&mark);
        let (mut other, other_child) = shell_with_child(&format!("{mark}-longer"));
        kill_marked("WOODWARD_TEST_MARK", &mark);
        let status = marked.wait().unwrap();
        // The shell exits by itself if its child happens to go first.
        assert!(status.signal() == Some(9) || status.code() == Some(128 + 9), "{status}");
        assert!(other_child.signal(Signal::Term));
        assert_eq!(other.wait().unwrap().code(), Some(128 + 15));
    }
}
