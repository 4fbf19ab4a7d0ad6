//! Hand-offs: what one role owes the next. Woodward fills each field from what it saw, and a missing one is named.

use woodward_proto::{
    Attachment, CommandOutcome, Completion, HandOff, HandOffField as Field, Job, Note, PathPattern, SPECS_FOLDER,
    Stage, Task, Verdict, clip, one_line,
};

use super::route;
use crate::{
    engine::Core,
    state::{ReviewerReport, TicketState, Worker},
    text::{MAX_FEEDBACK_BYTES, bullets, code_block},
};

const MAX_SUB_ISSUES: usize = 20;

fn required(ticket: &TicketState, hand_off: &HandOff) -> Vec<Field> {
    let is_large = ticket.brief().size.is_some_and(|size| size >= hand_off.sized_from);
    let fields = hand_off.fields.iter().chain(hand_off.sized.iter().filter(|_| is_large));
    fields.copied().filter(|field| *field != Field::Screenshots || ticket.ticket.touches_ui).collect()
}

/// Gives the required fields that have no value, among those that `is_due`.
pub(super) fn missing(
    core: &Core,
    ticket: &TicketState,
    stage: &Stage,
    hand_off: &HandOff,
    is_due: fn(Field) -> bool,
) -> Vec<Field> {
    let mut fields = required(ticket, hand_off);
    fields.retain(|field| is_due(*field) && value(core, ticket, stage, *field, &ticket.stage.reports).is_empty());
    fields
}

/// Gives the field's value in Markdown. A missing value is empty.
fn value(core: &Core, ticket: &TicketState, stage: &Stage, field: Field, reports: &[ReviewerReport]) -> String {
    let (brief, settings) = (ticket.brief(), &core.policy().delivery);
    let completions = || reports.iter().map(|given| &given.report);
    let joined = |texts: Vec<&str>| texts.join("\n").trim().to_owned();
    match field {
        Field::Epic => brief.epic.unwrap_or_default(),
        Field::Size => brief.size.map(|size| size.to_string()).unwrap_or_default(),
        Field::Estimate => brief.size.map(|size| size.points().to_string()).unwrap_or_default(),
        Field::Summary => brief.summary,
        Field::Criteria => bullets("[ ] ", &brief.criteria),
        Field::Journeys => bullets("", &brief.journeys),
        Field::TestPlan => code_block(&brief.commands.join("\n")),
        Field::ManualChecks => bullets("[ ] ", &brief.manual_checks),
        Field::PullRequest => match ticket.delivery.pull.as_ref().and_then(|pull| pull.request.as_ref()) {
            Some(request) => format!("[#{}]({})", request.number, request.url),
            None => "None: the branch stands for it.".to_owned(),
        },
        Field::Branch => format!("`{}`", ticket.id().branch()),
        Field::Spec | Field::TestPlanFile => {
            let kept = ticket.work.changes.iter().filter(|change| change.blob.is_some()).map(|change| &change.path);
            let name = |path: &&String| Some(path.strip_prefix(SPECS_FOLDER)?.split_once('/')?.1.to_owned());
            let found = kept.into_iter().find(|path| name(path).as_deref() == field.in_change());
            found.map(|path| format!("`{path}`")).unwrap_or_default()
        }
        Field::TestScope => {
            let commands: Vec<_> =
                core.policy().checks.iter().chain(&ticket.ticket.verify).map(String::as_str).collect();
            let scope = joined(vec![&code_block(&commands.join("\n")), &bullets("", &brief.journeys)]);
            if scope.is_empty() { "The acceptance criteria.".to_owned() } else { scope }
        }
        Field::TestResults => {
            let results = completions().map(|report| report.evidence.test_results.as_str());
            joined(results.filter(|text| text.contains(|c: char| c.is_ascii_digit())).collect())
        }
        Field::Screenshots => bullets("", reports.iter().flat_map(|given| &given.attachments).map(|kept| &kept.file)),
        Field::Checklist => bullets("[ ] ", completions().flat_map(|report| &report.checklist)),
        Field::ConsoleErrors => code_block(&joined(completions().map(|report| &*report.console_errors).collect())),
        Field::Failures => bullets("", completions().flat_map(failures).map(|(finding, _)| finding)),
        Field::Steps if completions().flat_map(failures).any(|(_, steps)| steps.is_none()) => String::new(),
        Field::Steps => bullets("", completions().flat_map(|report| &report.steps)),
        Field::StagingUrl => {
            settings.staging_url.clone().filter(|_| ticket.delivery.lane.is_some()).unwrap_or_default()
        }
        Field::Urls => bullets("", settings.urls.iter().map(|(name, url)| format!("{name}: {url}"))),
        Field::CommandResults => {
            let has_passed =
                |name: &&String| matches!(ticket.stage.commands.get(*name), Some((CommandOutcome::Passed, _)));
            bullets(
                "[x] ",
                stage.run.iter().flat_map(|run| run.steps()).filter(has_passed).map(|name| format!("{name} passed")),
            )
        }
        Field::Rollback => {
            let undo = stage.run.as_ref().and_then(|run| settings.commands.get(run.undo.as_ref()?));
            let revert = ticket.commit.as_ref().map(|commit| format!("\ngit revert {commit}")).unwrap_or_default();
            undo.map(|undo| code_block(&format!("{undo}{revert}"))).unwrap_or_default()
        }
    }
}

/// Writes the hand-off. `next` is the stage in which the receiver, or whoever follows it, acts.
pub(super) fn write_up(core: &Core, ticket: &TicketState, stage: &Stage, hand_off: &HandOff, next: usize) -> Note {
    let reports = &ticket.stage.reports;
    let mut note = Note { title: hand_off.title.clone(), ..Note::default() }.with("Issue", ticket.id().as_str());
    if let Some(commit) = &ticket.commit {
        note = note.with("Commit", commit.as_str()).with("Deployed", format!("{:.0}", core.now()));
    }
    for field in hand_off.fields.iter().chain(&hand_off.sized).chain(&hand_off.optional) {
        let value = value(core, ticket, stage, *field, reports);
        note.fields.extend((!value.is_empty()).then(|| (field.title().to_owned(), clip(&value, MAX_FEEDBACK_BYTES))));
    }
    note.attachments = reports.iter().flat_map(|given| given.attachments.clone()).collect();
    note.tag = route::of(core, ticket).next_actor(next).map(|actor| actor.to_string().to_lowercase());
    note
}

pub(super) fn blocked(core: &Core, ticket: &TicketState, hand_off: &HandOff, next: usize, missing: &[Field]) -> String {
    let receiver = route::of(core, ticket).next_actor(next).map_or("The release".to_owned(), |actor| actor.to_string());
    let names: Vec<_> = missing.iter().map(|field| field.title()).collect();
    format!("{receiver} is blocked: the hand-off from {} lacks {}", hand_off.from, names.join(", "))
}

pub(super) fn lacks_brief(core: &Core, ticket: &TicketState) -> bool {
    let first = core.state().workflow(ticket).stages.first();
    first.is_some_and(|first| {
        first.intake.iter().any(|intake| !missing(core, ticket, first, intake, |_| true).is_empty())
    })
}

pub(crate) fn awaits_brief(core: &Core, ticket: &TicketState) -> bool {
    !ticket.delivery.is_briefed
        && core.state().workflow(ticket).stages.first().is_some_and(|first| first.intake.is_some())
}

/// Says what the settings owe a later hand-off, so that it is asked for before anything is done.
pub(super) fn owed_settings(core: &Core, ticket: &TicketState, stage: &Stage) -> Option<String> {
    let hand_off = stage.hand_off.as_ref()?;
    let missing = missing(core, ticket, stage, hand_off, |field| field == Field::Urls);
    (!missing.is_empty()).then(|| format!("{}; set `urls`", blocked(core, ticket, hand_off, usize::MAX, &missing)))
}

/// Gives the hand-off of a failed review, with one sub-issue for each failure.
pub(crate) fn hand_back(core: &Core, ticket: &TicketState) -> Option<Note> {
    let stage = core.state().stage(ticket)?;
    let hand_back = stage.hand_back.as_ref().filter(|_| ticket.round.rejection().is_some())?;
    let found = ticket.stage.reports.iter().flat_map(|given| failures(&given.report)).take(MAX_SUB_ISSUES);
    let sub_issue = |(finding, steps): (&String, Option<&String>)| {
        let note = Note { title: clip(&one_line(finding), 120), ..Note::default() };
        let note = note.with("Found in", format!("{}, {}", ticket.id(), stage.name));
        let note = note.with("Failure", clip(finding, MAX_FEEDBACK_BYTES));
        steps.into_iter().fold(note, |note, steps| note.with(Field::Steps.title(), clip(steps, MAX_FEEDBACK_BYTES)))
    };
    Some(Note { failures: found.map(sub_issue).collect(), ..write_up(core, ticket, stage, hand_back, 0) })
}

/// Says what a reviewer's report lacks for the hand-off that its verdict leads to.
pub(crate) fn lacking_in_report(core: &Core, worker: &Worker, stage: &Stage, report: &Completion) -> Vec<String> {
    let (ticket, has_failed) = (core.ticket(&worker.ticket), report.verdict == Some(Verdict::Fail));
    let Some(hand_off) = (if has_failed { &stage.hand_back } else { &stage.hand_off }) else { return Vec::new() };
    let reports =
        [ReviewerReport { report: report.clone(), attachments: worker.heard.attachments.clone().unwrap_or_default() }];
    let is_missing = |field: &Field| match field {
        // While the agent runs, its pictures are only claimed.
        Field::Screenshots if worker.heard.attachments.is_none() => {
            !report.evidence.artifacts.iter().any(|file| Attachment::media_type(file).is_some())
        }
        _ => value(core, ticket, stage, *field, &reports).is_empty(),
    };
    let named = required(ticket, hand_off).into_iter().filter(is_missing).filter_map(|field| {
        let key = field.in_report().map(|(key, _)| key).or((field == Field::Failures).then_some("findings"))?;
        Some(format!("{} (`{key}`), without which its hand-off is blocked", field.title()))
    });
    named.collect()
}

/// Says what the packet's agent must bring to a hand-off, or may.
pub(super) fn owed_by(ticket: &TicketState, stage: &Stage, job: &Job) -> Vec<Field> {
    let mut owed = Vec::new();
    for hand_off in stage.hand_off.iter().chain(&stage.hand_back) {
        for field in required(ticket, hand_off).into_iter().chain(hand_off.optional.iter().copied()) {
            let is_its = match job.task() {
                Some(Task::Review) => field.in_report().is_some(),
                Some(Task::Implement) => field.in_change().is_some(),
                _ => false,
            };
            owed.extend((is_its && !owed.contains(&field)).then_some(field));
        }
    }
    owed
}

/// Says where the files that an author owes may be written.
pub(super) fn paths(core: &Core, ticket: &TicketState) -> Option<PathPattern> {
    let hand_offs = core.state().workflow(ticket).stages.iter().filter_map(|stage| stage.hand_off.as_ref());
    let mut fields = hand_offs.flat_map(|hand_off| hand_off.fields.iter().chain(&hand_off.sized));
    fields.any(|field| field.in_change().is_some()).then(|| PathPattern::parse(SPECS_FOLDER).ok()).flatten()
}

/// Each finding of a failed review, with its steps. One set of steps serves all of them. A pass that counts
/// failed tests has those counts for a finding.
fn failures(report: &Completion) -> impl Iterator<Item = (&String, Option<&String>)> {
    let findings = report.findings.iter().filter(|_| report.verdict == Some(Verdict::Fail));
    let shared = report.steps.first().filter(|_| report.steps.len() == 1);
    let is_belied = report.verdict == Some(Verdict::Pass) && report.failed_tests("").is_some();
    let found = findings.enumerate().map(move |(index, finding)| (&finding.text, report.steps.get(index).or(shared)));
    found.chain(is_belied.then_some((&report.evidence.test_results, None)))
}
