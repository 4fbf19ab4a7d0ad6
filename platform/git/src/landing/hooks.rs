//! A real `git commit`, for repositories that have commit hooks. Hooks run the ticket's code, so that happens in a
//! worktree's sandbox and private git folder. The candidate is then made from the files and the message that came of it.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use woodward_process::{python, sandbox::Denial};
use woodward_proto::{Built, CHECKOUT_VARIABLE, Candidate, Oid};

use super::Landing;
use crate::{
    GitError, Repo, Result, SetUp,
    command::{as_path, confined, fields, run_within},
    files::{self, FileLock},
    slot::{LANDING, SlotContents, SlotLocation, Worktree, put},
};

const COMMIT_HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];
const TRAILER_PREFIX: &str = "Woodward-";

pub(super) struct Hooks {
    /// The hooks' folder may be relative to the root of whichever worktree commits.
    folder: PathBuf,
}

/// How a hook refused.
enum HookRefusal {
    SaidNo(String),
    CouldNotRun(String),
}

impl Hooks {
    /// Finds the commit hooks, and returns none if no hook could run at a commit. `settings` is a listing of `git
    /// config`.
    pub fn find(repo: &Repo, settings: &str) -> Result<Option<Self>> {
        let folder = if settings.lines().any(|line| line.starts_with("core.hookspath")) {
            repo.git_as_configured().args(["config", "--type=path", "core.hooksPath"]).path()?
        } else {
            repo.common_dir().join("hooks")
        };
        let declares_hook =
            |line: &str| line.starts_with("hook.") && COMMIT_HOOKS.iter().any(|name| line.ends_with(name));
        // Only the tree that lands, once set up, can tell what a relative folder holds.
        let may_run = folder.is_relative() || !hooks_in(&folder).is_empty() || settings.lines().any(declares_hook);
        Ok(may_run.then_some(Self { folder }))
    }

    /// Returns the setting that chooses the worktree's own hooks, unless the user's folder has more: git would skip a
    /// missing hook in silence, and a hook manager keeps its helpers in ignored files beside the hooks.
    fn setting(&self, checkout: &Path, worktree: &Path) -> OsString {
        let (theirs, own) = (checkout.join(&self.folder), worktree.join(&self.folder));
        let mut setting = OsString::from("core.hooksPath=");
        let is_whole = hooks_in(&theirs).is_subset(&hooks_in(&own))
            && files::children(&theirs, Path::new("")).iter().all(|name| files::exists(&own.join(name)));
        setting.push(if is_whole { own } else { theirs });
        setting
    }
}

fn hooks_in(folder: &Path) -> HashSet<&'static str> {
    let is_program =
        |name: &&str| folder.join(name).metadata().is_ok_and(|file| file.permissions().mode() & 0o111 != 0);
    COMMIT_HOOKS.into_iter().filter(is_program).collect()
}

impl Landing {
    pub(super) fn commit_with_hooks(
        &self,
        hooks: &Hooks,
        base: &Oid,
        tree: &Oid,
        message: &str,
        signs: bool,
    ) -> Result<Built> {
        let place = SlotLocation::new(&self.repo, &self.site, LANDING)?;
        let lock = place.lock()?;
        let contents = SlotContents { head: base.clone(), tree: tree.clone(), attempt: None, needs_own_setup: false };
        let (worktree, due_setup) = place.reset(&contents, &lock)?;
        if let Some(due) = due_setup {
            for line in &self.site.setup {
                let (mut shell, _temp) =
                    confined(woodward_process::shell(), worktree.path(), place.sandbox().as_ref())?;
                shell.args(["-c", "--", line]).envs(python::activation(worktree.path())).stdin(lock.share()?);
                shell.env(CHECKOUT_VARIABLE, &self.site.checkout);
                run_within(shell, line.clone(), self.site.command_timeout)?;
            }
            worktree.record_setup(&due.setup_inputs, SetUp::Whole, tree, &lock)?;
        }
        let mut refusal = self.run_commit(hooks, &worktree, message, &lock)?;
        if matches!(refusal, Some(HookRefusal::SaidNo(_))) && self.stage_rewrites(&worktree, base, tree)? {
            refusal = self.run_commit(hooks, &worktree, message, &lock)?;
        }
        Ok(match refusal {
            Some(HookRefusal::SaidNo(output)) => Built::HookRejected { base: base.clone(), output },
            Some(HookRefusal::CouldNotRun(reason)) => Built::Failed { reason },
            None => Built::Candidate(self.read_back(&worktree, base, tree, message, signs)?),
        })
    }

    fn run_commit(
        &self,
        hooks: &Hooks,
        worktree: &Worktree,
        message: &str,
        lock: &FileLock,
    ) -> Result<Option<HookRefusal>> {
        let private = worktree.place.private_git_dir();
        let (message_file, trace) = (private.join("woodward-message"), private.join("woodward-trace"));
        put(&message_file, message.as_bytes())?;
        files::remove(&trace)?;
        let committed = python::activation(worktree.path())
            .into_iter()
            .fold(worktree.private_git(Path::new(""))?, |git, (name, value)| git.env(name, value))
            .config(hooks.setting(&self.site.checkout, worktree.path()))
            .config("core.fsmonitor=false")
            .env("GIT_TRACE2_EVENT", &trace)
            .args(["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file"])
            .arg(&message_file)
            .holding(lock)?
            .within(self.site.command_timeout);
        let denial = |output: &str| worktree.place.sandbox()?.denial_in(output).filter(Denial::is_certain);
        match (committed, failed_hook(&trace)) {
            (Ok(_), _) => Ok(None),
            (Err(GitError::Failed { output, .. }), Some((hook, _))) if let Some(denial) = denial(&output) => {
                Ok(Some(HookRefusal::CouldNotRun(format!("the {hook} hook failed, since {denial}"))))
            }
            (Err(GitError::Failed { output, .. }), Some((hook, 1..=125))) => {
                Ok(Some(HookRefusal::SaidNo(format!("The {hook} hook refused the commit.\n{output}"))))
            }
            (Err(GitError::Failed { output, .. }), Some((hook, code))) => Ok(Some(HookRefusal::CouldNotRun(format!(
                "the {hook} hook could not run (exit code {code}): {output} (install what it needs, or add that to `setup`)"
            )))),
            (Err(GitError::TimedOut { limit, output, .. }), _) => {
                Err(GitError::TimedOut { command: "git commit, with its hooks".to_owned(), limit, output })
            }
            (Err(error), _) => Err(error),
        }
    }

    /// Stages what the hooks rewrote, and returns whether that was any of the ticket's own files. Formatters rewrite
    /// files and then refuse, so that the committer stages them and tries again.
    fn stage_rewrites(&self, worktree: &Worktree, base: &Oid, tree: &Oid) -> Result<bool> {
        let rewritten = worktree.changed_files()?;
        let own = self.repo.differences(base, tree)?.into_iter().map(|difference| difference.path);
        let paths: Vec<_> = own.filter(|path| rewritten.contains(path)).collect();
        if !paths.is_empty() {
            worktree
                .ask_private_git()?
                .args(["update-index", "--add", "--remove", "-z", "--stdin"])
                .input_paths(&paths)
                .run()?;
        }
        Ok(!paths.is_empty())
    }

    /// Returns what was really committed, with our trailers and without the files that must never be committed.
    fn read_back(&self, worktree: &Worktree, base: &Oid, tree: &Oid, message: &str, signs: bool) -> Result<Candidate> {
        let format = "--format=%H%x00%P%x00%(trailers:only,unfold)%x00%B";
        let record = worktree
            .ask_private_git()?
            .args(["rev-list", "-1", "--no-commit-header", "--encoding=UTF-8", format, "HEAD", "--"])
            .text()?;
        let [commit, parents, trailers, final_message] = record.splitn(4, '\0').collect::<Vec<_>>()[..] else {
            return Err(GitError::Unexpected(record));
        };
        if commit == base.as_str() {
            return Err(GitError::Failed {
                command: "git commit".to_owned(),
                output: "a hook undid the commit".to_owned(),
            });
        }
        let ours = message.trim_end().rsplit("\n\n").next().unwrap_or_default().lines();
        let lost: Vec<_> = ours
            .filter(|line| line.starts_with(TRAILER_PREFIX) && !trailers.lines().any(|kept| kept == *line))
            .collect();
        let text = if parents == base.as_str() { final_message } else { message };
        let body: Vec<_> = text.lines().filter(|line| !lost.contains(line)).collect();
        let gap = if trailers.trim().is_empty() { "\n\n" } else { "\n" };
        let mended = format!("{}{gap}{}", body.join("\n").trim_end(), lost.join("\n"));
        self.commit_tree(base, &committed_tree(worktree, tree)?, &format!("{}\n", mended.trim_end()), signs)
    }
}

/// Returns the tree, with what the hooks staged. That is read from the files, so no object is taken from the private
/// folder.
fn committed_tree(worktree: &Worktree, tree: &Oid) -> Result<Oid> {
    let compare = ["diff-tree", "-r", "-z", "--name-status", "--no-renames", tree.as_str(), "HEAD", "--"];
    let listing = worktree.ask_private_git()?.args(compare).bytes()?;
    let fields: Vec<_> = fields(&listing).collect();
    if fields.is_empty() {
        return Ok(tree.clone());
    }
    let own_files = worktree.own_files()?;
    let changes = fields.as_chunks().0.iter().map(|[status, path]| (*status, as_path(path)));
    let wanted = changes.filter(|(status, path)| !(*status == b"A" && own_files.includes(path)));
    let (deleted, written): (Vec<_>, Vec<_>) = wanted.partition(|(status, _)| *status == b"D");
    for (options, changes) in [(&["--force-remove"][..], deleted), (&["--add", "--remove", "--replace"], written)] {
        let paths = changes.into_iter().map(|(_, path)| path);
        worktree.git().arg("update-index").args(options).args(["-z", "--stdin"]).input_paths(paths).run()?;
    }
    worktree.git().arg("write-tree").oid()
}

#[derive(Deserialize)]
struct TraceEvent {
    event: String,
    /// This tells `git commit` from the git commands that its hooks run.
    sid: String,
    hook_name: Option<String>,
    code: Option<i32>,
}

/// Returns the hook that failed, with its exit code. `git commit` exits with 1 whatever that was, but its trace tells.
fn failed_hook(trace: &Path) -> Option<(String, i32)> {
    let text = fs::read(trace).ok()?;
    let mut events =
        text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<TraceEvent>(line).ok());
    let commit = events.next()?.sid;
    let mut running = None;
    for event in events.filter(|event| event.sid == commit) {
        match (event.event.as_str(), event.code) {
            ("child_start", _) => running = event.hook_name.filter(|name| COMMIT_HOOKS.contains(&name.as_str())),
            ("child_exit", Some(code)) if code != 0 && running.is_some() => return running.map(|hook| (hook, code)),
            _ => {}
        }
    }
    None
}
