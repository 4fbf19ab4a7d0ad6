//! From tickets that were read to tickets that are ready for the log.

use std::{
    collections::{HashMap, hash_map},
    sync::Arc,
};

use woodward_backlog::{Context, Entry};
use woodward_config::Settings;
use woodward_core::Input;
use woodward_git::LandedCommit;
use woodward_proto::{Brief, Oid, Problem, Query, Reply, Request, Submission, Ticket, Workflow, one_line};

use crate::{
    Error, Handle, Project, Result, blocking, handle::loggable_id, project::landed_commits, shell::Shell, token,
};

/// Gives each ticket its workflow, and finds those that the target's history shows to be done. The problems are warnings.
pub async fn submissions(project: &Project, entries: &[&Entry]) -> Result<(Vec<Submission>, Vec<Problem>)> {
    let own = project.clone();
    let history = blocking(move || own.landed_commits()).await?;
    prepare(&project.settings, &history, entries)
}

/// Adds the tickets of one message from an outside publisher, all or none. After an error, try the message again.
pub(crate) async fn publish(handle: &Handle, shell: &Arc<Shell>, body: &[u8], message_id: &str) -> Result<()> {
    let Reply::Tickets(known) = handle.call(Request::Query(Query::Tickets)).await? else {
        return Err(Error::new("cannot list the known tickets"));
    };
    let body = str::from_utf8(body).map_or_else(|_| body.to_vec(), |text| token::redact(text).into_bytes());
    let reader = shell.clone();
    let read = blocking(move || {
        let (shell, mut requests) = (reader, Vec::new());
        let history = landed_commits(&shell.project.repo, shell.branch())?;
        Ok::<_, Error>(read_message(&shell, &body, &known, &history, &mut requests).map_err(|fault| (fault, requests)))
    });
    match read.await? {
        Ok(submissions) => {
            handle.decide(Input::Published { submissions, message_id: Some(loggable_id(message_id)) }).await
        }
        Err((fault, requests)) => {
            if let Some(nats) = &shell.nats {
                nats.refuse_requests(shell, requests, &fault).await?;
            }
            handle.reject(None, &fault.in_full(), Some(message_id)).await
        }
    }
    .map(drop)
}

/// `requests` gets the ids of the message's requests, which are answered even if it is refused.
fn read_message(
    shell: &Shell,
    body: &[u8],
    known: &[Ticket],
    history: &[LandedCommit],
    requests: &mut Vec<String>,
) -> Result<Vec<Submission>> {
    let settings = shell.settings();
    let context = Context { own_roles: &settings.policy.own_roles, root: &shell.project.root };
    let mut backlog = woodward_backlog::read_text("message", body, &context);
    backlog.validate(known);
    requests.append(&mut backlog.requests);
    if backlog.has_errors() {
        return Err(Error::usage("no ticket of the message was added").with_problems(backlog.problems));
    }
    if backlog.entries.is_empty() {
        return Err(Error::usage("the message holds no ticket").with_hint("send tickets as JSON or Markdown"));
    }
    let (submissions, warnings) = prepare(&settings, history, &backlog.unaffected())?;
    backlog.problems.iter().chain(&warnings).for_each(|warning| tracing::warn!("{warning}"));
    Ok(submissions)
}

fn prepare(
    settings: &Settings,
    history: &[LandedCommit],
    entries: &[&Entry],
) -> Result<(Vec<Submission>, Vec<Problem>)> {
    let mut commits: HashMap<&str, Vec<&LandedCommit>> = HashMap::new();
    for commit in history.iter().filter(|commit| !commit.is_reverted) {
        commits.entry(&commit.id).or_default().push(commit);
    }
    let mut workflows: HashMap<Option<&str>, Option<Arc<Workflow>>> = HashMap::new();
    let (mut submissions, mut problems) = (Vec::new(), Vec::new());
    for entry in entries {
        let workflow = match workflows.entry(entry.ticket.workflow.as_deref()) {
            hash_map::Entry::Occupied(known) => known.get().clone(),
            hash_map::Entry::Vacant(new) => new.insert(load_workflow(settings, entry, &mut problems)).clone(),
        };
        let namesakes = commits.get(entry.ticket.id.as_str()).map_or(&[][..], Vec::as_slice);
        let landed = find_landed(entry, namesakes, &mut problems);
        submissions.extend(workflow.map(|workflow| Submission {
            ticket: with_test_plan(&entry.ticket, &workflow),
            workflow,
            landed,
        }));
    }
    if submissions.len() < entries.len() {
        return Err(Error::usage("a ticket's workflow cannot be used, so nothing was added").with_problems(problems));
    }
    Ok((submissions, problems))
}

/// Where the workflow reads the issue schema, the test plan of the user's own ticket serves as its Verify commands.
fn with_test_plan(ticket: &Ticket, workflow: &Workflow) -> Ticket {
    let reads_schema = workflow.stages.iter().any(|stage| stage.intake.is_some());
    Ticket { verify: if reads_schema { Brief::of(ticket).commands } else { ticket.verify.clone() }, ..ticket.clone() }
}

fn load_workflow(settings: &Settings, entry: &Entry, problems: &mut Vec<Problem>) -> Option<Arc<Workflow>> {
    // A fault in the name is reported against the settings, but it is the ticket that gave this name.
    let at_the_ticket = |problem: Problem| match problem.file == woodward_proto::SETTINGS_FILE {
        true => Problem { file: entry.file.clone(), line: entry.line, ..problem },
        false => problem,
    };
    let loaded = settings.workflow(entry.ticket.workflow.as_deref());
    loaded.map_err(|faults| problems.extend(faults.into_iter().map(at_the_ticket))).ok()
}

/// Ids are used again, so the commit's subject must hold the title too.
fn find_landed(entry: &Entry, namesakes: &[&LandedCommit], problems: &mut Vec<Problem>) -> Option<Oid> {
    let Ticket { id, title, .. } = &entry.ticket;
    let found = namesakes.iter().find(|commit| is_title_of(&commit.subject, title));
    if let (None, Some(other)) = (found, namesakes.first()) {
        let message = format!("{id} has landed before under another title: {} {}", other.commit.short(), other.subject);
        let hint = "if this is the same work, mark the ticket as done; if not, give it an id of its own";
        problems.push(Problem::warning(&entry.file, entry.line, message).with_hint(hint));
    }
    found.map(|found| found.commit.clone())
}

/// The title must stand whole. A hook or a code host may have put marks around it, as in `feat: title (#12)`.
fn is_title_of(subject: &str, title: &str) -> bool {
    let (subject, title) = (one_line(subject), one_line(title));
    subject.match_indices(&title).any(|(start, _)| {
        let (before, after) = (subject[..start].trim_end(), subject[start + title.len()..].trim_start());
        (before.is_empty() || before.ends_with([']', ':']))
            && (matches!(after, "" | ".") || after.starts_with(['(', '[']))
    })
}

#[cfg(test)]
mod tests {
    use super::is_title_of;

    #[test]
    fn a_part_of_an_older_title_is_another_title() {
        for subject in ["[T-1] Add login", "[T-1] Add  login (#12)", "feat: Add login", "[T-1] Add login [skip ci]"] {
            assert!(is_title_of(subject, "Add login"), "{subject}");
        }
        for subject in ["[T-1] Add login tests", "[T-1] Add logins", "[T-1] Undo Add login", "[T-1] Add login, logout"]
        {
            assert!(!is_title_of(subject, "Add login"), "{subject}");
        }
    }
}
