//! What the shell sees outside the log: the target, the stop file, the machine and the instruction files.

use std::collections::HashMap;

use woodward_proto::{Event, HealthCheck, Hold, MEMORY_BANK, Oid, Problem, Violation};

use crate::{
    Engine, InstructionFile, Survey, SurveyOrder,
    state::{TicketState, governance_finding},
    violation::violation,
};

const MAX_GOVERNANCE_LINES: usize = 250;
const MAX_ROLE_LINES: usize = 300;

/// What this coordinator has seen, and a new one would see again.
#[derive(Debug, Default)]
pub(crate) struct Surroundings {
    pub tip: Option<Oid>,
    /// The target's history was read, and only Woodward has moved it since.
    pub is_history_known: bool,
    /// How many workers memory has room for, those that run included.
    pub capacity: Option<usize>,
    pub low_disk: Option<String>,
    pub unreadable_stop: Option<Problem>,
    /// The tickets that have left their files. None until the shell has looked.
    pub deleted: Option<std::collections::BTreeSet<woodward_proto::TicketId>>,
    /// Present in a cluster.
    pub hosts: Option<crate::placement::Hosts>,
    /// Rate limits in a row, for each provider.
    pub rate_limits: HashMap<String, u32>,
}

impl Engine {
    pub fn survey_order(&self) -> SurveyOrder {
        let remembered = self.state.remembered.iter().filter(|id| self.may_repair(id));
        // The first survey comes before the agenda is drawn up.
        let unindexed = self.state.tickets.keys().take_while(|_| self.host.is_none());
        let obstructed =
            self.agenda.watching.iter().chain(unindexed).filter_map(|id| match self.known(id).held_for()? {
                Hold::Checkout { candidate } => Some((id.clone(), candidate.clone())),
                _ => None,
            });
        let landed = || self.state.landed().map(|(id, commit)| (id.clone(), commit.clone())).collect();
        let unread = self.state.target().filter(|_| self.wants_history());
        SurveyOrder {
            memory_entries: remembered.cloned().collect(),
            obstructed: obstructed.collect(),
            landed: unread.map(|target| (target.to_owned(), landed())),
        }
    }

    /// With pull requests the target lives on the code host, and the local branch may lag.
    fn wants_history(&self) -> bool {
        !self.surroundings.is_history_known && !self.policy.delivery.lands_by_pull_request
    }

    /// Something waits for a change that only a survey can show.
    pub fn wants_frequent_surveys(&self) -> bool {
        let is_full = self.surroundings.capacity.is_some_and(|capacity| self.state.workers.len() >= capacity);
        let has_waiting = !self.agenda.ready.is_empty() || !self.agenda.hungry.is_empty();
        self.state.stop_all
            || !self.agenda.watching.is_empty()
            || (has_waiting && (is_full || self.surroundings.low_disk.is_some()))
    }

    fn may_repair(&self, id: &woodward_proto::TicketId) -> bool {
        let ticket = self.known(id);
        ticket.is_tidied
            && ticket.is_done()
            && !self.policy.delivery.lands_by_pull_request
            && ticket.hold.is_none()
            && !ticket.is_repairing
            && ticket.live_workers.is_empty()
            && ticket.repairs < self.state.workflow(ticket).limits.retries
    }

    pub(crate) fn see_tip(&mut self, tip: Oid) {
        if self.surroundings.tip.replace(tip.clone()) != Some(tip) {
            self.wake_pulls();
            self.agenda.wake_watching(&self.state);
        }
    }

    pub(crate) fn take_survey(&mut self, survey: Survey) {
        let has_moved =
            survey.target.is_some() && self.surroundings.tip.is_some() && survey.target != self.surroundings.tip;
        // An entry that left with its ticket's commit must not be written again.
        let may_be_undone = has_moved && survey.undone.is_none();
        self.surroundings.is_history_known &= !has_moved;
        if let Some(undone) = &survey.undone {
            self.take_undone(undone);
            // A ticket that is held or still being deployed cannot take the news yet, so git is asked again.
            let has_heard = |ticket: &TicketState| ticket.is_undone() || ticket.is_cancelled();
            self.surroundings.is_history_known =
                undone.keys().filter_map(|id| self.state.tickets.get(id)).all(|ticket| has_heard(ticket));
        }
        if let Some(tip) = survey.target {
            self.see_tip(tip);
        }
        self.surroundings.capacity = survey.room_for_workers.map(|room| room.saturating_add(self.state.workers.len()));
        self.surroundings.low_disk = survey.low_disk;
        self.surroundings.unreadable_stop = survey.unreadable_stop;
        if survey.stop_all != self.state.stop_all {
            self.log_project(Event::StopAllChanged { engaged: survey.stop_all });
        }
        for id in &survey.unobstructed {
            if self.state.tickets.get(id).is_some_and(|ticket| matches!(ticket.held_for(), Some(Hold::Checkout { .. })))
            {
                self.log(id, Event::TicketFreed { reason: "the checkout is no longer in the way".into() });
            }
        }
        for id in &survey.missing_memory {
            if !may_be_undone && self.state.remembered.contains(id) && self.may_repair(id) {
                let details = format!("{MEMORY_BANK} on the target has no whole entry for {id}");
                self.log(id, Event::HealthCheckFailed { check: HealthCheck::Memory, details });
                self.log(id, Event::RepairOpened);
            }
        }
        for file in &survey.instruction_files {
            self.inspect_instructions(file, survey.governance_version.as_deref());
        }
        for problem in survey.unreadable_instructions {
            let (details, file_path) = (problem.to_string(), problem.file);
            let finding = Event::GovernanceDrift { drift_type: "unreadable".into(), file_path, details };
            if self.is_new_finding(&finding) {
                self.log_project(finding);
            }
        }
    }

    fn inspect_instructions(&mut self, file: &InstructionFile, expected: Option<&str>) {
        let InstructionFile { path, lines, .. } = file;
        if let (Some(expected), Some(actual)) = (expected, &file.version)
            && expected != actual
        {
            let finding = Event::InstructionMisalignment {
                file_path: path.clone(),
                expected_version: expected.to_owned(),
                actual_version: actual.clone(),
            };
            self.report_once(
                Violation::GovernanceVersion,
                format!("{path} states the version {actual}, not {expected}"),
                finding,
            );
        }
        let limit = if file.is_role_file { MAX_ROLE_LINES } else { MAX_GOVERNANCE_LINES };
        if *lines > limit {
            let details = format!("{path} has {lines} lines, and agents are to read at most {limit}");
            let finding = Event::GovernanceDrift {
                drift_type: "oversized".into(),
                file_path: path.clone(),
                details: details.clone(),
            };
            self.report_once(Violation::OversizedInstructions, details, finding);
        }
    }

    fn is_new_finding(&self, finding: &Event) -> bool {
        governance_finding(finding).is_some_and(|name| !self.state.governance_findings.contains(&name))
    }

    fn report_once(&mut self, kind: Violation, details: String, finding: Event) {
        if self.is_new_finding(&finding) {
            self.log_project(violation(kind, details));
            self.log_project(finding);
        }
    }
}
