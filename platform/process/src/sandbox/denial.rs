//! Finds in a failed command's output what the sandbox denied it. The kernel tells only the command itself.

use std::{
    env, fmt,
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use rustix::fs::{Access, access};

use super::{Sandbox, TEMP_PREFIX, is_under};

const SIGNS: [&str; 2] = ["permission denied", "operation not permitted"];
/// Programs in Rust name the path a few lines above the error.
const NEARBY_LINES: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Denial {
    Read(PathBuf),
    Write(PathBuf),
    /// A file that is not there, and so cannot be allowed by itself.
    Create(PathBuf),
    Socket(PathBuf),
    /// A file that was replaced while the command ran. Landlock's rule stays with the old one, until the next start.
    Replaced(PathBuf),
    /// A withheld variable that the output names.
    Variable(String),
}

impl Denial {
    /// Returns whether the denial is certain. A variable's name in the output is only a hint.
    pub fn is_certain(&self) -> bool {
        !matches!(self, Self::Variable(_))
    }
}

impl Sandbox {
    /// Finds in the output what the sandbox denied. A path counts only if this sandbox forbids it and the user's own
    /// rights do not.
    pub fn denial_in(&self, output: &str) -> Option<Denial> {
        let lines: Vec<_> = output.lines().collect();
        let signs = || (0..lines.len()).filter(|&at| SIGNS.iter().any(|sign| lines[at].to_lowercase().contains(sign)));
        let around = |at: usize| match lines[at].contains("(os error") && !lines[at].contains('/') {
            true => &lines[at.saturating_sub(NEARBY_LINES)..at],
            false => &lines[at..=at],
        };
        let sandbox = self.resolved(Path::new(""));
        let denial = |at: usize| {
            let path = around(at).iter().rev().find_map(|line| paths_in(line).last())?;
            let context = &lines[at.saturating_sub(NEARBY_LINES)..=at];
            match sandbox.forbids(&path)? {
                Denial::Write(path) if self.is_newer(&path) => Some(Denial::Replaced(path)),
                Denial::Create(path) if context.iter().any(|line| makes_folder(line)) && path.extension().is_none() => {
                    Some(Denial::Write(path))
                }
                denial => Some(denial),
            }
        };
        signs().find_map(denial).or_else(|| self.missed_variable(output))
    }

    /// Returns whether the file was put in place since these lists were made.
    fn is_newer(&self, path: &Path) -> bool {
        let born = path.metadata().ok().filter(|file| file.is_file()).and_then(|file| file.created().ok());
        born.zip(self.made).is_some_and(|(born, made)| born > made)
    }

    fn missed_variable(&self, output: &str) -> Option<Denial> {
        let mut names = self.withheld().into_iter().filter_map(|name| name.into_string().ok());
        let words = || output.split(|c: char| !c.is_alphanumeric() && c != '_');
        names.find(|name| words().any(|word| word == name)).map(Denial::Variable)
    }

    fn forbids(&self, path: &Path) -> Option<Denial> {
        // A path that exists in no part is more likely a route of the program under test.
        let mut above = path.ancestors().filter(|above| above.parent().is_some());
        let (existing, real) = above.find_map(|above| Some((above, above.canonicalize().ok()?)))?;
        // A private `TMPDIR` is gone by now.
        let is_temporary = path.iter().any(|name| name.to_string_lossy().starts_with(TEMP_PREFIX));
        if is_under(&real, &self.write) || is_temporary {
            return None;
        }
        if is_under(&real, &self.hide) && !is_under(&real, &self.read) {
            return Some(Denial::Read(path.to_owned()));
        }
        access(&real, Access::WRITE_OK).ok()?;
        match real.metadata().ok()?.file_type() {
            kind if kind.is_socket() => Some(Denial::Socket(path.to_owned())),
            kind if kind.is_dir() && existing != path => {
                // The outermost missing part is what the command tried to make.
                let made = path.ancestors().take_while(|above| *above != existing).last()?;
                let is_folder = made != path && made.extension().is_none();
                Some(if is_folder { Denial::Write(made.to_owned()) } else { Denial::Create(made.to_owned()) })
            }
            _ => Some(Denial::Write(path.to_owned())),
        }
    }
}

fn makes_folder(line: &str) -> bool {
    ["mkdir", "makedirs", "directory", "create_dir"].iter().any(|word| line.contains(word))
}

/// Returns the absolute paths that a line names after its speaker, as in `/bin/sh: 1: cannot create /a/b: Permission
/// denied`.
fn paths_in(line: &str) -> impl Iterator<Item = PathBuf> {
    let starts = line.match_indices('/').map(|(at, _)| at).filter(|&at| {
        let before = &line[..at];
        before.is_empty() || before.ends_with([' ', '\'', '"', '`', '‘', '(', '=']) || before.ends_with("unix://")
    });
    let path_at = |at: usize| {
        let ends: &[char] = match line[..at].chars().next_back() {
            Some('\'') => &['\''],
            Some('"') => &['"'],
            Some('`') => &['`', '\''],
            Some('‘') => &['’'],
            _ => &[':', ',', '(', ')'],
        };
        line[at..].split(ends).next().unwrap_or_default().trim_end()
    };
    let is_speaker = move |at: usize| at == 0 && line.matches(": ").count() > 1;
    starts.filter(move |&at| !is_speaker(at)).map(path_at).map(PathBuf::from)
}

impl fmt::Display for Denial {
    /// Writes the cause, and the setting that would allow it.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |path: &Path| match env::home_dir().and_then(|home| path.strip_prefix(home).ok()) {
            Some(inside) => format!("~/{}", inside.display()),
            None => path.display().to_string(),
        };
        let (what, key, value) = match self {
            Self::Read(path) => ("denied reading", "read", shown(path)),
            Self::Write(path) => ("denied writing", "write", shown(path)),
            Self::Create(path) => {
                let name = shown(path);
                return write!(
                    out,
                    "the sandbox denied creating {name}; use $TMPDIR in its place, or create it yourself and add \
                     `write = [{name:?}]` under [sandbox] in woodward.toml"
                );
            }
            Self::Replaced(path) => return write!(out, "{} was replaced while it ran in the sandbox", shown(path)),
            Self::Socket(path) => ("denied a call to the socket", "write", shown(path)),
            Self::Variable(name) => ("withheld the variable", "env", name.clone()),
        };
        write!(
            out,
            "the sandbox {what} {value}; to allow it, add `{key} = [{value:?}]` under [sandbox] in woodward.toml"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_is_found_in_the_words_of_the_usual_tools() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        ["work", "keys", "my cache"].iter().for_each(|name| std::fs::create_dir(root.join(name)).unwrap());
        let sandbox = Sandbox { write: vec![root.join("work")], hide: vec![root.join("keys")], ..Sandbox::default() };
        let (write, read) = (Some(Denial::Write(root.join("my cache/a"))), Some(Denial::Read(root.join("keys/id"))));
        let create = Some(Denial::Create(root.join("my cache/a")));
        for (output, expected) in [
            ("/bin/sh: 1: cannot create ROOT/my cache/a: Permission denied", &create),
            ("mkdir: cannot create directory 'ROOT/my cache/a': Permission denied", &write),
            ("mkdir: cannot create directory ‘ROOT/my cache/a/b’: Permission denied", &write),
            ("  File \"/usr/lib/os.py\"\nPermissionError: [Errno 13] Permission denied: 'ROOT/my cache/a'", &create),
            ("Error: EACCES: permission denied, open 'ROOT/my cache/a'", &create),
            ("error: failed to open `ROOT/my cache/a`\n\nCaused by:\n  Permission denied (os error 13)", &create),
            ("open ROOT/keys/id: permission denied", &read),
            ("/bin/sh: 1: ROOT/work/run.sh: Permission denied", &None),
            ("/bin/sh: 1: ./run.sh: Permission denied", &None),
            ("  File \"/usr/lib/os.py\"\nPermissionError: [Errno 13] Permission denied: 'data.txt'", &None),
            ("FAILED test_admin: GET /admin/users: permission denied", &None),
            ("ROOT/my cache/pathlib.py:1045: PermissionError", &None),
            ("  at ROOT/my cache/test.js\nAssertionError: permission denied", &None),
            ("cannot find ROOT/my cache/a", &None),
        ] {
            assert_eq!(&sandbox.denial_in(&output.replace("ROOT", root.to_str().unwrap())), expected, "{output}");
        }
    }
}
