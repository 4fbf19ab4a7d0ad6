//! Proves that the sandbox works on this machine, by trying a write that it must stop.

use std::{
    io,
    path::Path,
    process::{Command, Stdio},
};

use super::Sandbox;

/// What the sandbox is made of here, and what this system is too old to stop.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Strength {
    pub name: String,
    pub gaps: Vec<&'static str>,
}

pub fn probe() -> io::Result<Strength> {
    let strength = strength()?;
    let outside = tempfile::tempdir()?;
    let (mut shell, inside) = Sandbox::default().command("/bin/sh")?;
    try_writes(&mut shell, &inside.path().join("probe"), &outside.path().join("probe"))?;
    Ok(strength)
}

fn try_writes(shell: &mut Command, inside: &Path, outside: &Path) -> io::Result<()> {
    let script = r#"echo >"$0"; echo >"$1""#;
    let output = shell.args(["-c", script]).args([inside, outside]).stdin(Stdio::null()).output()?;
    match (inside.exists(), outside.exists()) {
        (true, false) => Ok(()),
        (_, true) => Err(io::Error::other("a write outside it was not stopped")),
        _ => Err(io::Error::other(format!("nothing runs in it: {}", String::from_utf8_lossy(&output.stderr).trim()))),
    }
}

#[cfg(target_os = "linux")]
fn strength() -> io::Result<Strength> {
    strength_of_landlock(super::landlock::version())
}

#[cfg(not(target_os = "linux"))]
fn strength() -> io::Result<Strength> {
    Ok(Strength { name: "Seatbelt".to_owned(), gaps: Vec::new() })
}

#[cfg(target_os = "linux")]
fn strength_of_landlock(version: u8) -> io::Result<Strength> {
    const GAPS: [(u8, &str); 3] = [
        (3, "emptying a file outside the worktree, which Linux 6.2 stops"),
        (6, "signals to your other programs, which Linux 6.12 stops"),
        (9, "calls to Unix sockets such as Docker's, which Linux 7.1 stops"),
    ];
    // The first version forbids every rename between folders, without which no compiler works.
    if version < 2 {
        return Err(io::Error::other("it needs Linux 5.19 or later, with Landlock enabled"));
    }
    let gaps = GAPS.into_iter().filter(|(since, _)| version < *since).map(|(_, gap)| gap).collect();
    Ok(Strength { name: format!("Landlock {version}"), gaps })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_that_nothing_confines_fails_the_probe() {
        let folder = tempfile::tempdir().unwrap();
        let tried = try_writes(&mut Command::new("/bin/sh"), &folder.path().join("in"), &folder.path().join("out"));
        assert_eq!(tried.unwrap_err().to_string(), "a write outside it was not stopped");
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn each_kernel_names_what_it_cannot_stop() {
        let gaps = [0, 1, 2, 5, 8, 9].map(|version| strength_of_landlock(version).ok().map(|found| found.gaps.len()));
        assert_eq!(gaps, [None, None, Some(3), Some(2), Some(1), Some(0)]);
    }
}
