//! The hook's answers. They stop a mistake while it is cheap to mend; the diff remains the authority.

use std::path::Path;

use woodward_link::resolve;
use woodward_proto::{Refusal, Scope, Signal, clip};

use super::{inbox::EventInbox, script::ShellScript};

pub(crate) fn write(inbox: &EventInbox, path: &Path) -> Result<(), Refusal> {
    let worktree = &inbox.packet.worktree;
    let Some(file) = within(worktree, &worktree.join(path)) else {
        let reason = format!("{} is outside your worktree", path.display());
        return Err(Refusal::new(reason).with_hint(format!("write only under {}", worktree.display())));
    };
    if inbox.packet.scope == Scope::Nothing {
        Err(Refusal::new("your task is only to read").with_hint("put what should change in your report"))
    } else if file.split('/').any(|name| name.eq_ignore_ascii_case(".git")) {
        Err(Refusal::new(format!("{file} belongs to git, and no ticket may change it")))
    } else if !inbox.allows(&file) {
        Err(Refusal::new(format!("{file} is outside this ticket's scope"))
            .with_hint("if the ticket needs it, ask for it with the tool `scope_request` first"))
    } else {
        Ok(())
    }
}

pub(crate) fn shell(inbox: &EventInbox, command: &str) -> Result<(), Refusal> {
    if !ShellScript::parse(command).adds_unscoped() {
        return Ok(());
    }
    report_add(inbox, command, true);
    Err(Refusal::new("`git add` must name each file").with_hint("nothing needs staging: Woodward lands the files"))
}

/// Reports an unscoped `git add` in a command that no hook could deny.
pub(crate) fn record(inbox: &EventInbox, command: &str) {
    if ShellScript::parse(command).adds_unscoped() {
        report_add(inbox, command, false);
    }
}

fn report_add(inbox: &EventInbox, command: &str, denied: bool) {
    let command = clip(&inbox.attempt.secrets.borrow().redact(command), 1000);
    inbox.attempt.send(Signal::UnscopedAdd { command, denied });
}

/// Returns where in the folder the path really leads, if it stays inside.
fn within(folder: &Path, path: &Path) -> Option<String> {
    let path = resolve(path).ok()?;
    // A path that is still a link leads to nothing yet, and a write would create its target.
    let inside = path.strip_prefix(resolve(folder).ok()?).ok().filter(|_| !path.ancestors().any(Path::is_symlink))?;
    Some(inside.to_string_lossy().into_owned())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_path_is_judged_by_where_it_leads() {
        let root = tempfile::tempdir().unwrap();
        let worktree = root.path().join("work");
        std::fs::create_dir_all(worktree.join("src")).unwrap();
        symlink("src", worktree.join("alias")).unwrap();
        symlink("..", worktree.join("up")).unwrap();
        symlink("../not-yet", worktree.join("dangling")).unwrap();
        for (path, expected) in [
            ("new/file", Some("new/file")),
            ("alias/./a", Some("src/a")),
            ("src/../../work-2/a", None),
            ("up/a", None),
            ("dangling", None),
        ] {
            assert_eq!(within(&worktree, &worktree.join(path)).as_deref(), expected, "{path}");
        }
    }
}
