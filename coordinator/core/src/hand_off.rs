//! Hand-offs: what one role owes the next. Woodward fills each field from what it saw, and a missing one is named.

use woodward_proto::{
    Attachment, Brief, CommandOutcome, Completion, Counter, Event, HandOff, HandOffField as Field, Hold, Job, Note,
    PathPattern, SPECS_FOLDER, Stage, Task, TicketId, Verdict, WorkerId, clip, one_line,
};

use crate::{
    Engine,
    need::{Need, Step},
    notes::{bullets, code_block},
    progress::MAX_FEEDBACK_BYTES,
    state::{Testimony, TicketState, Worker},
};

const MAX_SUB_ISSUES: usize = 20;
const MAX_ATTACHMENTS: usize = 20;
const ISSUE_SCHEMA: &str = "## Summary\n<what and why>\n\n## Acceptance Criteria\n- [ ] <criterion>\n\n## CUJs\n\
    - #<journey-name>: <description>\n\n## Test Plan\n**Epic:** epic:<name>\n**Size:** <XS, S, M, L or XL>\n\n\
    ### Automated Tests\n```sh\n<command>\n```\n\n### Manual Verification\n- [ ] <check>";

impl Engine {
    fn required(&self, ticket: &TicketState, hand_off: &HandOff) -> Vec<Field> {
        let is_large = ticket.brief().size.is_some_and(|size| size >= hand_off.sized_from);
        let fields = hand_off.fields.iter().chain(hand_off.sized.iter().filter(|_| is_large));
        fields.copied().filter(|field| *field != Field::Screenshots || ticket.ticket.touches_ui).collect()
    }

    /// The required fields that have no value, among those that `is_due`.
    fn missing(
        &self,
        ticket: &TicketState,
        stage: &Stage,
        hand_off: &HandOff,
        is_due: fn(Field) -> bool,
    ) -> Vec<Field> {
        let mut fields = self.required(ticket, hand_off);
        fields.retain(|field| is_due(*field) && self.value(ticket, stage, *field, &ticket.stage.testimony).is_empty());
        fields
    }

    /// In Markdown. It is empty if it is missing.
    fn value(&self, ticket: &TicketState, stage: &Stage, field: Field, testimony: &[Testimony]) -> String {
        let (brief, settings) = (ticket.brief(), &self.policy.delivery);
        let reports = || testimony.iter().map(|given| &given.report);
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
                let kept = ticket.changes.iter().filter(|change| change.blob.is_some()).map(|change| &change.path);
                let name = |path: &&String| Some(path.strip_prefix(SPECS_FOLDER)?.split_once('/')?.1.to_owned());
                let found = kept.into_iter().find(|path| name(path).as_deref() == field.in_change());
                found.map(|path| format!("`{path}`")).unwrap_or_default()
            }
            Field::TestScope => {
                let commands: Vec<_> =
                    self.policy.checks.iter().chain(&ticket.ticket.verify).map(String::as_str).collect();
                let scope = joined(vec![&code_block(&commands.join("\n")), &bullets("", &brief.journeys)]);
                if scope.is_empty() { "The acceptance criteria.".to_owned() } else { scope }
            }
            Field::TestResults => {
                let results = reports().map(|report| report.evidence.test_results.as_str());
                joined(results.filter(|text| text.contains(|c: char| c.is_ascii_digit())).collect())
            }
            Field::Screenshots => {
                bullets("", testimony.iter().flat_map(|given| &given.attachments).map(|kept| &kept.file))
            }
            Field::Checklist => bullets("[ ] ", reports().flat_map(|report| &report.checklist)),
            Field::ConsoleErrors => code_block(&joined(reports().map(|report| &*report.console_errors).collect())),
            Field::Failures => bullets("", reports().flat_map(failures).map(|(finding, _)| finding)),
            Field::Steps if reports().flat_map(failures).any(|(_, steps)| steps.is_none()) => String::new(),
            Field::Steps => bullets("", reports().flat_map(|report| &report.steps)),
            Field::StagingUrl => {
                settings.staging_url.clone().filter(|_| ticket.delivery.lane.is_some()).unwrap_or_default()
            }
            Field::Urls => bullets("", settings.urls.iter().map(|(name, url)| format!("{name}: {url}"))),
            Field::CommandResults => {
                let has_passed =
                    |name: &&String| matches!(ticket.stage.commands.get(*name), Some((CommandOutcome::Passed, _)));
                bullets(
                    "[x] ",
                    stage
                        .run
                        .iter()
                        .flat_map(|run| run.steps())
                        .filter(has_passed)
                        .map(|name| format!("{name} passed")),
                )
            }
            Field::Rollback => {
                let undo = stage.run.as_ref().and_then(|run| settings.commands.get(run.undo.as_ref()?));
                let revert = ticket.commit.as_ref().map(|commit| format!("\ngit revert {commit}")).unwrap_or_default();
                undo.map(|undo| code_block(&format!("{undo}{revert}"))).unwrap_or_default()
            }
        }
    }

    /// `next` is the stage in which the receiver, or whoever follows it, acts.
    fn write_up(&self, ticket: &TicketState, stage: &Stage, hand_off: &HandOff, next: usize) -> Note {
        let testimony = &ticket.stage.testimony;
        let mut note = Note { title: hand_off.title.clone(), ..Note::default() }.with("Issue", ticket.id().as_str());
        if let Some(commit) = &ticket.commit {
            note = note.with("Commit", commit.as_str()).with("Deployed", format!("{:.0}", self.now));
        }
        for field in hand_off.fields.iter().chain(&hand_off.sized).chain(&hand_off.optional) {
            let value = self.value(ticket, stage, *field, testimony);
            note.fields
                .extend((!value.is_empty()).then(|| (field.title().to_owned(), clip(&value, MAX_FEEDBACK_BYTES))));
        }
        note.attachments = testimony.iter().flat_map(|given| given.attachments.clone()).collect();
        note.tag = self.route(ticket).next_actor(next).map(|actor| actor.to_string().to_lowercase());
        note
    }

    fn blocked(&self, ticket: &TicketState, hand_off: &HandOff, next: usize, missing: &[Field]) -> String {
        let receiver = self.route(ticket).next_actor(next).map_or("The release".to_owned(), |actor| actor.to_string());
        let names: Vec<_> = missing.iter().map(|field| field.title()).collect();
        format!("{receiver} is blocked: the hand-off from {} lacks {}", hand_off.from, names.join(", "))
    }

    /// Its sender is asked once for what the ticket lacks. After that a person is.
    pub(crate) fn intake_need(&self, ticket: &TicketState, stage: &Stage) -> Option<Need> {
        let intake = stage.intake.as_ref().filter(|_| !ticket.delivery.is_briefed)?;
        let missing = self.missing(ticket, stage, intake, |_| true);
        if missing.is_empty() {
            let note = Box::new(self.write_up(ticket, stage, intake, 0));
            let events = vec![Event::BriefAccepted { brief: Box::new(ticket.brief()) }, Event::NoteWritten { note }];
            return Some(Need::Step(Step::LogAll(events)));
        }
        let blocked = self.blocked(ticket, intake, 0, &missing);
        if ticket.delivery.was_brief_asked_for || self.policy.agent(&intake.from).is_none() {
            return Some(Need::hold(Hold::Question, blocked));
        }
        let question = format!(
            "{blocked}. Give what is missing as your answer, in this form. Sizes run from XS, a one-line fix, over M, \
             several files, to XL, a large refactoring. From {} up, CUJs and a test plan are required.\n\n{ISSUE_SCHEMA}",
            intake.sized_from
        );
        Some(Need::log(Event::QuestionRouted { chain: Vec::new(), to: intake.from.clone(), question }))
    }

    pub(crate) fn lacks_brief(&self, ticket: &TicketState) -> bool {
        let first = self.state.workflow(ticket).stages.first();
        first.is_some_and(|first| {
            first.intake.iter().any(|intake| !self.missing(ticket, first, intake, |_| true).is_empty())
        })
    }

    pub(crate) fn awaits_brief(&self, ticket: &TicketState) -> bool {
        !ticket.delivery.is_briefed
            && self.state.workflow(ticket).stages.first().is_some_and(|first| first.intake.is_some())
    }

    /// An answer fills only what the ticket lacks, and none of its commands is ever run.
    pub(crate) fn amend_brief(&mut self, id: &TicketId, answer: &str) {
        if self.awaits_brief(self.known(id)) {
            self.log(id, Event::BriefAmended { brief: Box::new(Brief::parse(&clip(answer, MAX_FEEDBACK_BYTES))) });
        }
    }

    /// The files that the author owes. They are asked for before the work is shown to anybody.
    pub(crate) fn owed_files_need(&self, ticket: &TicketState, stage: &Stage, index: usize) -> Option<Need> {
        let hand_off = stage.hand_off.as_ref().filter(|_| stage.author.is_some())?;
        let missing = self.missing(ticket, stage, hand_off, |field| field.in_change().is_some());
        let files: Vec<_> = missing.iter().filter_map(|field| field.path_for(ticket.id())).collect();
        let feedback =
            || format!("{}. Write {}.", self.blocked(ticket, hand_off, index + 1, &missing), files.join(" and "));
        (!missing.is_empty()).then(|| Need::Step(Step::Rework(Counter::Reworks, vec![feedback()])))
    }

    /// What the settings owe a later hand-off is asked for before anything is done that it would report.
    pub(crate) fn owed_settings(&self, ticket: &TicketState, stage: &Stage) -> Option<String> {
        let hand_off = stage.hand_off.as_ref()?;
        let missing = self.missing(ticket, stage, hand_off, |field| field == Field::Urls);
        (!missing.is_empty()).then(|| format!("{}; set `urls`", self.blocked(ticket, hand_off, usize::MAX, &missing)))
    }

    pub(crate) fn hand_off_need(&self, ticket: &TicketState, stage: &Stage, index: usize) -> Option<Need> {
        let hand_off = stage.hand_off.as_ref().filter(|_| !ticket.stage.is_handed_off)?;
        // A report was judged as it came in, and a person may have overruled it since.
        let missing = self.missing(ticket, stage, hand_off, |field| field.in_report().is_none());
        Some(match missing.is_empty() {
            true => Need::log(Event::HandedOff { note: Box::new(self.write_up(ticket, stage, hand_off, index + 1)) }),
            false => Need::hold(Hold::Stuck, self.blocked(ticket, hand_off, index + 1, &missing)),
        })
    }

    /// The hand-off of a failed review, with one sub-issue for each failure.
    pub(crate) fn hand_back(&self, ticket: &TicketState) -> Option<Note> {
        let stage = self.state.stage(ticket)?;
        let hand_back = stage.hand_back.as_ref().filter(|_| ticket.round.rejection().is_some())?;
        let found = ticket.stage.testimony.iter().flat_map(|given| failures(&given.report)).take(MAX_SUB_ISSUES);
        let sub_issue = |(finding, steps): (&String, Option<&String>)| {
            let note = Note { title: clip(&one_line(finding), 120), ..Note::default() };
            let note = note.with("Found in", format!("{}, {}", ticket.id(), stage.name));
            let note = note.with("Failure", clip(finding, MAX_FEEDBACK_BYTES));
            steps.into_iter().fold(note, |note, steps| note.with(Field::Steps.title(), clip(steps, MAX_FEEDBACK_BYTES)))
        };
        Some(Note { failures: found.map(sub_issue).collect(), ..self.write_up(ticket, stage, hand_back, 0) })
    }

    /// What a reviewer's report lacks for the hand-off that its verdict leads to.
    pub(crate) fn lacking_for_hand_off(&self, worker: &Worker, stage: &Stage, report: &Completion) -> Vec<String> {
        let (ticket, has_failed) = (self.known(&worker.ticket), report.verdict == Some(Verdict::Fail));
        let Some(hand_off) = (if has_failed { &stage.hand_back } else { &stage.hand_off }) else { return Vec::new() };
        let testimony =
            [Testimony { report: report.clone(), attachments: worker.heard.attachments.clone().unwrap_or_default() }];
        let is_missing = |field: &Field| match field {
            // While the agent runs, its pictures are only claimed.
            Field::Screenshots if worker.heard.attachments.is_none() => {
                !report.evidence.artifacts.iter().any(|file| Attachment::media_type(file).is_some())
            }
            _ => self.value(ticket, stage, *field, &testimony).is_empty(),
        };
        let named = self.required(ticket, hand_off).into_iter().filter(is_missing).filter_map(|field| {
            let key = field.in_report().map(|(key, _)| key).or((field == Field::Failures).then_some("findings"))?;
            Some(format!("{} (`{key}`), without which its hand-off is blocked", field.title()))
        });
        named.collect()
    }

    /// What the packet's agent must bring to a hand-off, or may.
    pub(crate) fn owed_by(&self, ticket: &TicketState, stage: &Stage, job: &Job) -> Vec<Field> {
        let mut owed = Vec::new();
        for hand_off in stage.hand_off.iter().chain(&stage.hand_back) {
            for field in self.required(ticket, hand_off).into_iter().chain(hand_off.optional.iter().copied()) {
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

    /// Where the files that an author owes may be written.
    pub(crate) fn hand_off_paths(&self, ticket: &TicketState) -> Option<PathPattern> {
        let hand_offs = self.state.workflow(ticket).stages.iter().filter_map(|stage| stage.hand_off.as_ref());
        let mut fields = hand_offs.flat_map(|hand_off| hand_off.fields.iter().chain(&hand_off.sized));
        fields.any(|field| field.in_change().is_some()).then(|| PathPattern::parse(SPECS_FOLDER).ok()).flatten()
    }

    pub(crate) fn take_attachments(&mut self, id: &WorkerId, mut files: Vec<String>) {
        files.retain(|file| !file.contains('/') && Attachment::media_type(file).is_some());
        files.truncate(MAX_ATTACHMENTS);
        self.log_worker(id, Event::FilesAttached { files });
    }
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
