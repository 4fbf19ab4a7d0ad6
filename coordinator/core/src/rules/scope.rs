//! Who may change what.

use std::collections::HashSet;

use woodward_proto::{Author, Change, Job, PathPattern, Scope, ScopeMode, Task};

use super::{hand_offs, protected, roles, stage::report};
use crate::{
    engine::Core,
    state::{TicketState, Worker},
};

/// The endings of files that are only read by people.
pub(crate) const PROSE_ENDINGS: [&str; 5] = [".md", ".mdx", ".markdown", ".rst", ".adoc"];

pub(super) fn of_job(core: &Core, ticket: &TicketState, job: &Job, author: Option<&Author>) -> Scope {
    match (job, author) {
        (Job::Author { task: Task::Answer, .. }, _) => {
            Scope::Paths(PathPattern::parse(&ticket.ticket.mockup_path()).into_iter().collect())
        }
        (Job::Author { .. }, Some(author)) => {
            let own = if author.paths.is_empty() { &ticket.ticket.paths } else { &author.paths };
            if own.is_empty() {
                return Scope::Anything;
            }
            let is_confined = is_confined(core, ticket, author);
            let granted = ticket
                .locks
                .granted
                .iter()
                .map(|(path, _)| path)
                .filter(|path| !is_confined || is_prose(path.as_str()));
            let open = if is_confined { &[] } else { core.policy().always_in_scope.as_slice() };
            let paths = own.iter().chain(granted).chain(open).cloned();
            // The implementer could not meet a requirement on a file that it may not touch.
            let required = ticket.ticket.expects.iter().map(|expected| expected.path.clone());
            let required = required.filter(|path| author.paths.is_empty() && !own.contains(path));
            Scope::Paths(
                paths
                    .chain(required)
                    .chain(report::files(core, ticket))
                    .chain(hand_offs::paths(core, ticket))
                    .collect(),
            )
        }
        (Job::WriteReports { .. }, _) => Scope::Paths(report::files(core, ticket)),
        _ if job.writes() => Scope::Paths(Vec::new()),
        _ => Scope::Nothing,
    }
}

/// Whether this is a later author with paths of its own, which must leave the reviewed code and tests alone.
pub(crate) fn is_confined(core: &Core, ticket: &TicketState, author: &Author) -> bool {
    let implementer = core.state().workflow(ticket).stages.first().and_then(|stage| stage.author.as_ref());
    !author.paths.is_empty() && implementer != Some(author)
}

pub(crate) fn of_worker(core: &Core, worker: &Worker) -> Scope {
    of_job(core, core.ticket(&worker.ticket), &worker.job, roles::author_of(core, worker).map(|(_, author)| author))
}

pub(crate) fn mode(core: &Core, ticket: &TicketState) -> ScopeMode {
    core.policy().scope.unwrap_or(core.state().workflow(ticket).scope)
}

/// Gives the implementer's changes that send the work back. A person judges those to protected files instead, other
/// than the backlog's, which no work needs.
pub(crate) fn refused_changes(core: &Core, ticket: &TicketState) -> Vec<String> {
    let is_hard = mode(core, ticket) == ScopeMode::Hard;
    let outside: HashSet<&String> = ticket.work.out_of_scope.iter().collect();
    let is_refused = |change: &&Change| {
        change.escapes || (is_hard && outside.contains(&change.path) && !protected::is_protected(core, &change.path))
    };
    ticket.work.changes.iter().filter(is_refused).map(|change| change.path.clone()).collect()
}

pub(crate) fn is_prose(path: &str) -> bool {
    PROSE_ENDINGS.iter().any(|ending| path.ends_with(ending))
}
