//! Reviews: who is heard, what a verdict amounts to, and who has a say before the work goes on or back.

use woodward_proto::{
    ChangeKind, Completion, Counter, Event, Finding, Hold, Job, Level, Reviewer, Role, Stage, Task, Verdict, WorkerId,
    any_covers, clip,
};

use crate::{
    Engine,
    conclude::{Judged, Setback, no_report},
    gates::HIGHEST_SCORE,
    need::{Need, Step},
    progress::MAX_FEEDBACK_BYTES,
    state::{TicketState, Worker},
};

const MAX_FINDINGS: usize = 50;

impl Engine {
    pub(crate) fn review_need(&self, ticket: &TicketState, stage: &Stage) -> Option<Need> {
        if ticket.round.overruled.as_ref() == Some(&stage.name) {
            return None;
        }
        let mut findings = rejections(ticket);
        if findings.is_empty() {
            let has_news =
                |lead: &&Role| !ticket.team.minor_findings().is_empty() || ticket.team.unread(lead).next().is_some();
            let lead = || self.consultation(ticket, stage.lead.as_ref().filter(has_news));
            return self.unheard_reviewers(ticket, stage).or_else(lead);
        }
        let advice = ticket.team.advice.as_ref().filter(|_| ticket.stage.is_advised);
        findings.extend(advice.map(|advice| format!("{} advises: {}", advice.role, advice.text)));
        self.consultation(ticket, stage.advisor.as_ref()).or(Some(Need::Step(Step::Rework(Counter::Reworks, findings))))
    }

    /// Advice is no gate, so the work goes on without a role that has no agent.
    fn consultation(&self, ticket: &TicketState, role: Option<&Role>) -> Option<Need> {
        let role = role.filter(|role| !ticket.stage.is_advised && self.policy.agent(role).is_some())?;
        Some(Need::job(role.clone(), Job::Reader { task: Task::Answer }))
    }

    /// Reviewers work side by side, so one that had no room may join those that run.
    pub(crate) fn further_reviewers(&self, ticket: &TicketState) -> Option<Need> {
        let is_reviewing = |worker: &Worker| worker.job.task() == Some(Task::Review) && !worker.is_moot;
        let is_clear = ticket.hold.is_none()
            && ticket.pauses.is_empty()
            && ticket.round.questions.is_empty()
            && ticket.round.rejection().is_none()
            && self.state.workers_of(ticket).all(|worker| is_reviewing(worker) && !worker.job.writes());
        let stage = self.state.stage(ticket)?;
        is_clear.then(|| self.unheard_reviewers(ticket, stage)).flatten()
    }

    fn unheard_reviewers(&self, ticket: &TicketState, stage: &Stage) -> Option<Need> {
        // Woodward's own reports change the tree after the review, and need none.
        let is_current = |tree| Some(tree) == ticket.tree() || ticket.stage.has_reports;
        let is_heard = |role: &Role| {
            let mut reviews = ticket.round.reviews.iter();
            reviews.any(|review| review.stage == stage.name && review.role == *role && is_current(&review.tree))
                || self.state.workers_of(ticket).any(|worker| worker.role == *role)
        };
        let wanted =
            stage.reviewers.iter().filter(|reviewer| self.joins(reviewer, ticket) && !is_heard(&reviewer.role));
        let jobs: Vec<_> = wanted.map(|reviewer| (reviewer.role.clone(), Job::Reader { task: Task::Review })).collect();
        (!jobs.is_empty()).then_some(Need::Jobs(jobs))
    }

    fn joins(&self, reviewer: &Reviewer, ticket: &TicketState) -> bool {
        let is_tagged = |tag: &String| ticket.ticket.tags.iter().any(|own| own.eq_ignore_ascii_case(tag));
        let is_risky = || ticket.changes.iter().any(|change| any_covers(&self.policy.risk_paths, &change.path));
        (reviewer.on_tag.is_none() && !reviewer.on_risk_paths)
            || reviewer.on_tag.as_ref().is_some_and(is_tagged)
            || (reviewer.on_risk_paths && is_risky())
    }

    fn stage_of(&self, worker: &Worker) -> Option<&Stage> {
        self.state.workflow(self.known(&worker.ticket)).stages.iter().find(|stage| stage.name == worker.stage)
    }

    /// What a reviewer's report must have and has not.
    pub(crate) fn lacking_in_review(&self, worker: &Worker, completion: &Completion) -> Vec<String> {
        let is_scored = self.stage_of(worker).and_then(|stage| min_score(self.known(&worker.ticket), stage)).is_some();
        let has_score = completion.score.is_some_and(|score| (0.0..=HIGHEST_SCORE).contains(&score));
        let parts = [
            (completion.verdict.is_none(), "a verdict, PASS or FAIL"),
            (is_scored && !has_score, "a score from 0 to 10"),
        ];
        let owed = self.stage_of(worker).map(|stage| self.lacking_for_hand_off(worker, stage, completion));
        let lacking = parts.into_iter().filter(|(is_lacking, _)| *is_lacking).map(|(_, part)| part.to_owned());
        lacking.chain(owed.into_iter().flatten()).collect()
    }

    pub(crate) fn take_verdict(&mut self, id: &WorkerId, worker: &Worker) -> Judged {
        let (Some((report, completion)), Some(work), Some(stage)) =
            (worker.completion(), &worker.work, self.stage_of(worker))
        else {
            return Err(Setback::Redo(no_report(worker, "TASK_COMPLETED with a verdict")));
        };
        let said =
            completion.verdict.ok_or_else(|| Setback::Redo("The review gave no verdict. Send PASS or FAIL.".into()))?;
        let lacking = self.lacking_in_review(worker, completion);
        if !lacking.is_empty() {
            return Err(Setback::Redo(format!("The review lacks {}. Send it again, whole.", lacking.join("; "))));
        }
        let mut given: Vec<_> = completion.findings.iter().filter(|finding| !finding.text.trim().is_empty()).collect();
        if stage.triage {
            given.sort_by_key(|finding| finding.level() as u8);
        }
        given.truncate(MAX_FINDINGS);
        let shortfall = completion.score.zip(min_score(self.known(&worker.ticket), stage));
        let shortfall = shortfall.filter(|(score, lowest)| *score < f64::from(*lowest));
        let failed_tests = completion.failed_tests(&report.details);
        let verdict = match given.first().map(|gravest| gravest.level()).filter(|_| stage.triage) {
            _ if shortfall.is_some() || failed_tests.is_some() => Verdict::Fail,
            Some(Level::High) => Verdict::Fail,
            Some(Level::Low) => Verdict::Pass,
            Some(Level::Medium) | None => said,
        };
        let is_minor = |finding: &&Finding| stage.triage && (verdict == Verdict::Pass || finding.level() == Level::Low);
        let (minor, findings): (Vec<_>, Vec<_>) = given.into_iter().partition(is_minor);
        let [minor, mut findings] = [minor, findings].map(|list| list.into_iter().map(wording).collect::<Vec<_>>());
        if let Some(counts) = failed_tests.filter(|_| said == Verdict::Pass || findings.is_empty()) {
            findings.push(clip(&format!("The review's own counts show failed tests: {counts}"), MAX_FEEDBACK_BYTES));
        }
        if verdict == Verdict::Fail && findings.is_empty() {
            let details = Some(report.details.trim()).filter(|details| !details.is_empty());
            let details = details.or(shortfall.is_none().then_some("The review failed, and gave no findings."));
            findings.extend(details.map(|details| clip(details, MAX_FEEDBACK_BYTES)));
        }
        findings.extend(shortfall.map(|(score, lowest)| format!("The score is {score}, and must reach {lowest}.")));
        let (role, tree, score) = (worker.role.clone(), work.tree.clone(), completion.score);
        self.log_worker(id, Event::VerdictRecorded { role, tree, verdict, findings, minor, score });
        Ok(())
    }
}

fn wording(finding: &Finding) -> String {
    let unsaid = finding.severity.as_ref().filter(|severity| {
        !finding.text.trim_start_matches(['*', '[', '(']).to_lowercase().starts_with(severity.as_str())
    });
    let text = unsaid.map_or_else(|| finding.text.clone(), |severity| format!("({severity}) {}", finding.text));
    clip(&text, MAX_FEEDBACK_BYTES)
}

/// The findings of this round's failed reviews.
fn rejections(ticket: &TicketState) -> Vec<String> {
    let failed = ticket.round.rejections();
    failed.flat_map(|review| review.findings.iter().map(|text| format!("{}: {text}", review.role))).collect()
}

/// Of several files with a threshold of their own, the highest counts.
pub(crate) fn min_score(ticket: &TicketState, stage: &Stage) -> Option<u32> {
    let named = ticket.ticket.paths.iter().map(|path| path.as_str());
    let paths = named.chain(ticket.changes.iter().map(|change| change.path.as_str()));
    let request = ticket.ticket.request.iter();
    let types = request.flat_map(|request| [&request.task.document_type, &request.input.document_type]).flatten();
    let names: Vec<_> = paths.chain(types.map(String::as_str)).filter_map(|path| path.rsplit('/').next()).collect();
    let own = stage.min_score_for.iter().filter(|(file, _)| names.iter().any(|name| name.eq_ignore_ascii_case(file)));
    own.map(|(_, score)| *score).max().or(stage.min_score)
}

/// What the stage's advisor or lead is asked.
pub(crate) fn consultation_question(ticket: &TicketState) -> String {
    let (findings, minor) = (rejections(ticket), ticket.team.minor_findings());
    let mut text = if findings.is_empty() {
        "The work has passed its review. Weigh the minor findings and your messages, and say what, if anything, \
         deserves later work. Your answer goes into the review's record."
    } else {
        "The review has sent the work back. Say how its author can best deal with these findings, the gravest first."
    }
    .to_owned();
    text.extend(findings.iter().map(|finding| format!("\n- {finding}")));
    text.extend(minor.iter().map(|finding| format!("\n- Minor: {finding}")));
    clip(&text, 4 * MAX_FEEDBACK_BYTES)
}

pub(crate) fn confirmation_need(ticket: &TicketState) -> Option<Need> {
    let last_stage = &ticket.round.reviews.last().filter(|_| !ticket.stage.has_reports)?.stage;
    let mut latest = ticket.round.reviews.iter().filter(|review| review.stage == *last_stage);
    let is_author = |worker: &_| ticket.round.authors.contains(worker);
    let void =
        latest.find(|review| Some(&review.tree) != ticket.tree() || review.worker.as_ref().is_none_or(is_author))?;
    let feedback = format!("The verdict of {} is not an independent review of this very tree.", void.role);
    Some(Need::Step(Step::Rework(Counter::Reworks, vec![feedback])))
}

/// A review or an advice takes the place of an existing document only if its request names the path, or a person agrees.
pub(crate) fn replacement_need(ticket: &TicketState) -> Option<Need> {
    let (request, document) = ticket.ticket.request.as_ref().zip(ticket.ticket.document())?;
    let change = ticket.changes.iter().find(|change| document.path.is_exactly(&change.path))?;
    let is_approved = ticket.approved_files.get(&change.path) == Some(&change.blob);
    let reason = format!("it would replace {}, and its request does not name that path", change.path);
    (change.kind != ChangeKind::Added && !request.may_replace() && !is_approved)
        .then(|| Need::hold(Hold::Judgement { files: vec![change.path.clone()], is_empty: false }, reason))
}
