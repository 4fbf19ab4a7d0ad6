//! Who may change what, judged on the real diff.

use std::collections::{HashMap, HashSet};

use woodward_proto::{
    Author, Change, ChangeKind, Event, Job, PathPattern, Refusal, SETTINGS_FILE, STOP_FILE, Scope, ScopeMode, Snapshot,
    Task, WorkerId, any_covers,
};

use crate::{
    Engine,
    engine::Answer,
    progress::brief,
    protected::{may_set_rules, sets_rules},
    state::{Locks, TicketState, Worker},
};

const MAX_GRANTED_PATHS: usize = 200;
/// Programs whose first argument is the script that they run.
const INTERPRETERS: [&str; 9] = ["sh", "bash", "dash", "zsh", "python", "python3", "node", "ruby", "perl"];
const PACKAGE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// The endings of files that are only read by people.
const PROSE_ENDINGS: [&str; 5] = [".md", ".mdx", ".markdown", ".rst", ".adoc"];

impl Engine {
    pub(crate) fn scope(&self, ticket: &TicketState, job: &Job, author: Option<&Author>) -> Scope {
        match (job, author) {
            (Job::Author { task: Task::Answer, .. }, _) => {
                Scope::Paths(PathPattern::parse(&ticket.ticket.mockup_path()).into_iter().collect())
            }
            (Job::Author { .. }, Some(author)) => {
                let own = if author.paths.is_empty() { &ticket.ticket.paths } else { &author.paths };
                if own.is_empty() {
                    return Scope::Anything;
                }
                let is_confined = self.is_confined(ticket, author);
                let granted = ticket.granted.iter().map(|(path, _)| path).filter(|path| !is_confined || is_prose(path));
                let open = if is_confined { &[] } else { self.policy.always_in_scope.as_slice() };
                let paths = own.iter().chain(granted).chain(open).cloned();
                // The implementer could not meet a requirement on a file that it may not touch.
                let required = ticket.ticket.expects.iter().map(|expected| expected.path.clone());
                let required = required.filter(|path| author.paths.is_empty() && !own.contains(path));
                Scope::Paths(
                    paths.chain(required).chain(self.report_files(ticket)).chain(self.hand_off_paths(ticket)).collect(),
                )
            }
            (Job::WriteReports { .. }, _) => Scope::Paths(self.report_files(ticket)),
            _ if job.writes() => Scope::Paths(Vec::new()),
            _ => Scope::Nothing,
        }
    }

    /// A later author with paths of its own, such as the documenter, must leave the reviewed code and tests alone.
    fn is_confined(&self, ticket: &TicketState, author: &Author) -> bool {
        let implementer = self.state.workflow(ticket).stages.first().and_then(|stage| stage.author.as_ref());
        !author.paths.is_empty() && implementer != Some(author)
    }

    pub(crate) fn scope_of(&self, worker: &Worker) -> Scope {
        self.scope(self.known(&worker.ticket), &worker.job, self.author_of(worker).map(|(_, author)| author))
    }

    pub(crate) fn scope_mode(&self, ticket: &TicketState) -> ScopeMode {
        self.policy.scope.unwrap_or(self.state.workflow(ticket).scope)
    }

    /// Keeps a snapshot as the ticket's work, and returns what this attempt changed without leave. Only an implementer's
    /// work is kept even then, since it gets the chance to put it right.
    pub(crate) fn save_work(&mut self, id: &WorkerId, worker: &Worker, snapshot: &Snapshot) -> Vec<String> {
        let (ticket, scope) = (self.known(&worker.ticket), self.scope_of(worker));
        let earlier_changes = if ticket.is_repairing { &[] } else { ticket.changes.as_slice() };
        let earlier: HashMap<&str, &Change> =
            earlier_changes.iter().map(|change| (change.path.as_str(), change)).collect();
        let unexcused: HashSet<&str> = ticket.out_of_scope.iter().map(String::as_str).collect();
        let is_allowed = |path: &String| scope.allows(path) || snapshot.conflicts.contains(path);
        let is_inherited = |change: &Change| {
            let before = earlier.get(change.path.as_str()).filter(|_| !unexcused.contains(change.path.as_str()));
            before.is_some_and(|before| !change.touched || before.blob == change.blob)
        };
        let out_of_scope: Vec<&Change> = snapshot
            .changes
            .iter()
            .filter(|change| change.escapes || !(is_allowed(&change.path) || is_inherited(change)))
            .collect();
        let mut strayed: Vec<String> =
            out_of_scope.iter().filter(|change| change.touched).map(|change| change.path.clone()).collect();
        let is_implementer = self.is_implementer(worker);
        if !is_implementer && worker.job != Job::Rebase {
            // Undoing another's change is a change too, though it leaves the diff.
            let kept: HashSet<&str> = snapshot.changes.iter().map(|change| change.path.as_str()).collect();
            let undone = earlier_changes.iter().map(|change| &change.path).filter(|path| !kept.contains(path.as_str()));
            strayed.extend(undone.filter(|path| !is_allowed(path)).cloned());
        }
        if worker.job == Job::Rebase {
            strayed.clear();
        }
        let is_tolerated = self.scope_mode(ticket) == ScopeMode::Advisory
            && self.author_of(worker).is_some_and(|(_, author)| !self.is_confined(ticket, author))
            && !out_of_scope.iter().any(|change| change.escapes);
        if is_tolerated {
            strayed.clear();
        }
        // A cancelled ticket keeps whatever there is, and so does one whose worktree is the only copy.
        if is_implementer || strayed.is_empty() || ticket.is_cancelled() {
            let out_of_scope = out_of_scope.iter().map(|change| change.path.clone()).collect();
            self.log_worker(id, Event::WorkSaved { snapshot: snapshot.clone(), out_of_scope });
        }
        strayed
    }

    /// The implementer's changes that send the work back. A person judges those to protected files instead, other than the
    /// backlog's, which no work needs.
    pub(crate) fn refused_changes(&self, ticket: &TicketState) -> Vec<String> {
        let is_hard = self.scope_mode(ticket) == ScopeMode::Hard;
        let outside: HashSet<&String> = ticket.out_of_scope.iter().collect();
        let is_refused = |change: &&Change| {
            change.escapes || (is_hard && outside.contains(&change.path) && !self.is_protected(&change.path))
        };
        ticket.changes.iter().filter(is_refused).map(|change| change.path.clone()).collect()
    }

    fn is_protected(&self, file: &str) -> bool {
        sets_rules(file) || self.is_protected_by_settings(file)
    }

    fn is_protected_by_settings(&self, file: &str) -> bool {
        [SETTINGS_FILE, STOP_FILE].contains(&file)
            || any_covers(self.policy.protected.iter().chain(&self.policy.rule_files), file)
    }

    /// Whether any file under this path could be protected.
    fn may_be_protected(&self, path: &PathPattern) -> bool {
        [SETTINGS_FILE, STOP_FILE].iter().any(|file| path.covers(file))
            || may_set_rules(path)
            || self.may_be_backlog(path)
            || self.policy.rule_files.iter().any(|file| path.covers(file.as_str()))
            || self.policy.protected.iter().any(|protected| protected.overlaps(path))
            || self.policy.checks.iter().flat_map(|check| scripts_run_by(check)).any(|script| path.covers(script))
    }

    /// Whether a ticket could, by naming the path, get past [`Self::unapproved_protected_files`].
    pub(crate) fn is_exempted_by_name(&self, path: &PathPattern) -> bool {
        let uses_package_manager = |check: &String| words_of(check).any(|word| PACKAGE_MANAGERS.contains(&word));
        let is_manifest = path.as_str().rsplit('/').next() == Some("package.json");
        self.may_be_protected(path) || (is_manifest && self.policy.checks.iter().any(uses_package_manager))
    }

    /// The scripts that the checks run are protected too: whoever edits one decides what passes.
    pub(crate) fn unapproved_protected_files(&self, ticket: &TicketState) -> Vec<String> {
        let checks = || self.policy.checks.iter().chain(&ticket.ticket.verify);
        // So are those that run outside the sandbox.
        let commands = || checks().chain(self.policy.delivery.commands.values()).chain(&self.policy.notify);
        let scripts: Vec<&str> = commands().flat_map(|check| scripts_run_by(check)).collect();
        let is_run = |name: &String| commands().any(|check| runs_package_script(check, name));
        let needs_person = |change: &&Change| {
            let is_script = change.kind != ChangeKind::Added && scripts.contains(&change.path.as_str());
            let is_named =
                || change.path != SETTINGS_FILE && ticket.ticket.paths.iter().any(|path| path.is_exactly(&change.path));
            // A ticket that is to set up CI names `.github/workflows/`, and cannot know the files that it will add.
            let is_invited = change.kind == ChangeKind::Added
                && ticket.ticket.paths.iter().any(|path| sets_rules(path.as_str()) && path.covers(&change.path));
            let is_protected = is_script
                || change.is_run_by_git
                || change.edited_scripts.iter().any(is_run)
                || self.is_protected_by_settings(&change.path)
                || (sets_rules(&change.path) && !is_invited);
            ((is_protected && !is_named()) || self.is_barred_backlog(ticket, &change.path))
                && ticket.approved_files.get(&change.path) != Some(&change.blob)
        };
        ticket.changes.iter().filter(needs_person).map(|change| change.path.clone()).collect()
    }

    pub(crate) fn answer_scope_request(&mut self, id: &WorkerId, asked: &[String], reason: &str) -> Answer {
        match self.grantable(&self.state.workers[id], asked) {
            Ok(paths) => {
                if !paths.is_empty() {
                    self.log_worker(id, Event::ScopeGranted { paths, reason: brief(reason) });
                }
                Ok(format!("granted: {}", brief(&asked.join(", "))))
            }
            Err(reason) => {
                self.log_worker(id, Event::ScopeRefused { paths: asked.to_vec(), reason: reason.clone() });
                Err(Refusal::new(reason))
            }
        }
    }

    /// The paths that are not in scope yet; all of them, or why none is given.
    fn grantable(&self, worker: &Worker, asked: &[String]) -> Result<Vec<PathPattern>, String> {
        let ticket = self.known(&worker.ticket);
        let Some((_, author)) = self.author_of(worker) else {
            return Err(format!("the scope of {} cannot be widened in this task", worker.role));
        };
        if asked.is_empty() || asked.len() + ticket.granted.len() > MAX_GRANTED_PATHS {
            return Err(format!("name at least one path, and at most {MAX_GRANTED_PATHS} for one ticket"));
        }
        let parsed: Result<Vec<_>, _> = asked.iter().map(|path| PathPattern::parse(path.trim())).collect();
        let mut paths = parsed.map_err(|error| error.to_string())?;
        let is_named = |path: &PathPattern| ticket.ticket.paths.contains(path) && !path.covers(SETTINGS_FILE);
        if let Some(path) = paths.iter().find(|path| self.may_be_protected(path) && !is_named(path)) {
            return Err(format!(
                "{path} is protected, or holds a file that is; only a person can allow a change there"
            ));
        }
        let scope = self.scope_of(worker);
        paths.retain(|path| !scope.allows(path.as_str()));
        if let Some(path) = paths.iter().find(|path| self.is_confined(ticket, author) && !is_prose(path)) {
            let endings = PROSE_ENDINGS.join(", ");
            return Err(format!(
                "{path} is no document; {} can be given only files that end in {endings}",
                worker.role
            ));
        }
        let wanted = Locks { paths: paths.clone(), resources: Vec::new(), since: 0, is_stale: false };
        match self.holders(ticket.id(), &wanted).next() {
            Some((holder, path)) => Err(format!("{path} is locked by {}", holder.id())),
            None => Ok(paths),
        }
    }
}

fn is_prose(path: &PathPattern) -> bool {
    PROSE_ENDINGS.iter().any(|ending| path.as_str().ends_with(ending))
}

fn words_of(command: &str) -> impl Iterator<Item = &str> {
    command.split(|c: char| c.is_whitespace() || "&|;()\"'".contains(c))
}

fn runs_package_script(command: &str, name: &str) -> bool {
    words_of(command).skip_while(|word| !PACKAGE_MANAGERS.contains(word)).any(|word| word == name)
}

fn scripts_run_by(command: &str) -> impl Iterator<Item = &str> {
    command.split(['&', '|', ';', '(', '\n']).filter_map(|simple| {
        let mut words = simple
            .split_whitespace()
            .map(|word| word.trim_matches(['"', '\'', ')']))
            .skip_while(|word| word.contains('='));
        let script = match words.next()? {
            "make" => "Makefile",
            program if INTERPRETERS.contains(&program) => {
                words.take_while(|word| !["-m", "-c"].contains(word)).find(|word| !word.starts_with('-'))?
            }
            program => Some(program).filter(|program| program.contains('/'))?,
        };
        Some(script.strip_prefix("./").unwrap_or(script))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_check_runs_counts_as_its_script() {
        for (command, scripts) in [
            ("sh -e ./check.sh && CI=1 scripts/lint src/a.py", &["check.sh", "scripts/lint"][..]),
            ("make test", &["Makefile"]),
            ("python3 -m unittest tests/test_a.py", &[]),
            ("grep -q total cart.txt", &[]),
        ] {
            assert_eq!(scripts_run_by(command).collect::<Vec<_>>(), scripts, "{command}");
        }
    }
}
