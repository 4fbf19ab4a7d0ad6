//! What a ticket needs next. This one function of the state drives progress, scheduling and `why`, so the three
//! cannot disagree.

use woodward_proto::{
    Autonomy, CheckPurpose, Counter, Event, Hold, JOURNAL_FILES, Job, MEMORY_BANK, PathPattern, Role, Stage, StateName,
    Task, TicketId, Timestamp, Violation, clip, one_line, state,
};

use crate::{
    Engine, PullAction, Tidying,
    queue::conflict_feedback,
    review::{confirmation_need, replacement_need},
    state::TicketState,
    violation::violation,
};

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Need {
    Nothing,
    /// Its workers' results.
    Workers,
    Held,
    Paused,
    Dependencies,
    Locks,
    Inspection(Vec<PathPattern>),
    Backoff(Timestamp),
    Jobs(Vec<(Role, Job)>),
    /// Another ticket's run of the checks on the target alone.
    Baseline,
    Queue,
    /// The end of this ticket's turn in a lane.
    Lane(TicketId),
    Host(PullAction),
    /// Its pull request's checks, reviews or turn.
    PullRequest,
    Tidying(Tidying),
    /// Something that the engine can do at once.
    Step(Step),
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Step {
    Log(Box<Event>),
    LogAll(Vec<Event>),
    Enter(StateName),
    Hold(Hold, String),
    /// The reason for its hold is gone.
    Free(String),
    Rework(Counter, Vec<String>),
}

impl Need {
    pub fn log(event: Event) -> Self {
        Self::Step(Step::Log(Box::new(event)))
    }

    pub fn hold(hold: Hold, reason: impl Into<String>) -> Self {
        Self::Step(Step::Hold(hold, reason.into()))
    }

    pub fn job(role: Role, job: Job) -> Self {
        Self::Jobs(vec![(role, job)])
    }
}

impl Engine {
    pub(crate) fn need(&self, ticket: &TicketState) -> Need {
        let need = self.unmetered_need(ticket);
        let Need::Jobs(jobs) = &need else { return need };
        if let Some(time) = ticket.not_before.filter(|time| *time > self.now) {
            return Need::Backoff(time);
        }
        match self.ticket_overspent(ticket) {
            Some(_) if !ticket.live_workers.is_empty() => Need::Workers,
            Some(reason) if jobs.iter().any(|(_, job)| job.task().is_some()) => Need::hold(Hold::Budget, reason),
            _ => need,
        }
    }

    fn unmetered_need(&self, ticket: &TicketState) -> Need {
        if ticket.is_merging() {
            return Need::Host(PullAction::Merge);
        }
        if ticket.is_advancing() {
            return Need::Queue;
        }
        if !ticket.live_workers.is_empty() {
            return self.further_reviewers(ticket).unwrap_or(Need::Workers);
        }
        if let Some(need) = self.leave_lane(ticket).or_else(|| give_back(ticket)) {
            return need;
        }
        if let Some(hold) = ticket.held_for() {
            return self.end_of_hold(ticket, hold).map_or(Need::Held, Need::Step);
        }
        if ticket.is_repairing {
            return self.repair_need(ticket);
        }
        if ticket.is_finished() {
            return Need::Nothing;
        }
        if ticket.is_past_landing() {
            return self.need_after_landing(ticket);
        }
        if let Some(need) = self.deletion_need(ticket) {
            return need;
        }
        if !ticket.pauses.is_empty() {
            return Need::Paused;
        }
        if ticket.locks.is_none() {
            return self.dependency_need(ticket).unwrap_or(Need::Locks);
        }
        if let Some(question) = ticket.round.questions.last() {
            return Need::job(question.to.clone(), helper_job(&question.to));
        }
        let stages = &self.state.workflow(ticket).stages;
        let enter =
            |stage: Option<&Stage>| stage.map_or(Need::Nothing, |next| Need::Step(Step::Enter(next.name.clone())));
        match self.state.stage_index(ticket) {
            Some(index) => self.stage_need(ticket, index).unwrap_or_else(|| self.next_stage(ticket, index)),
            None if ticket.is_in(state::READY) => Need::Step(Step::Enter(state::LOCKED.into())),
            None if ticket.is_in(state::LOCKED) => self.input_need(ticket).unwrap_or_else(|| enter(stages.first())),
            None => match &ticket.round.overruled {
                Some(stage) => Need::Step(Step::Enter(stage.clone())),
                None => enter(stages.first()),
            },
        }
    }

    /// The parts of a stage, in order. None: it is passed.
    fn stage_need(&self, ticket: &TicketState, index: usize) -> Option<Need> {
        let stage = &self.state.workflow(ticket).stages[index];
        if !stage.has_parts() {
            return None;
        }
        let lane = || self.lane_need(ticket, stage).filter(|_| !stage.land);
        if let Some(need) = self.intake_need(ticket, stage).or_else(lane) {
            return Some(need);
        }
        if stage.mockup && lacks_mockup(ticket) {
            let designer = Role::named("UIDesigner");
            return Some(Need::job(designer.clone(), helper_job(&designer)));
        }
        if let Some(author) = stage.author.as_ref().filter(|_| !ticket.stage.is_authored) {
            let role = author.role_for(&ticket.ticket.role).clone();
            return Some(Need::job(role, Job::Author { task: author.task, rebase: index == 0 }));
        }
        // A rebase that was cut short keeps its work, markers and all, without having been judged.
        if !ticket.unresolved.is_empty() {
            return Some(Need::Step(Step::Rework(Counter::Conflicts, vec![conflict_feedback(&ticket.unresolved)])));
        }
        self.judgement_need(ticket, stage, index)
            .or_else(|| self.owed_files_need(ticket, stage, index))
            .or_else(|| self.memory_need(ticket).filter(|_| stage.memory))
            // In the queue, a failure may be that of a candidate under its own.
            .or_else(|| (stage.checks && ticket.landing.is_none()).then(|| self.check_need(ticket)).flatten())
            .or_else(|| self.review_need(ticket, stage))
            .or_else(|| stage.confirm_verdicts.then(|| confirmation_need(ticket)).flatten())
            .or_else(|| stage.report.then(|| self.report_need(ticket)).flatten())
            .or_else(|| self.run_need(ticket, stage))
            .or_else(|| {
                (stage.publish && self.lands_by_pull_request(ticket)).then(|| self.publishing_need(ticket)).flatten()
            })
            .or_else(|| self.hand_off_need(ticket, stage, index))
            .or_else(|| {
                stage.land.then(|| self.settings_need(ticket, &self.state.workflow(ticket).stages[index..])).flatten()
            })
            .or_else(|| stage.land.then(|| replacement_need(ticket)).flatten())
            .or_else(|| self.approval_need(ticket, stage.approval, stage.land))
            .or_else(|| stage.land.then(|| self.landing_need(ticket)))
    }

    fn repair_need(&self, ticket: &TicketState) -> Need {
        let need = self.memory_need(ticket).or_else(|| self.approval_need(ticket, false, true));
        need.unwrap_or_else(|| self.landing_need(ticket))
    }

    pub(crate) fn landing_need(&self, ticket: &TicketState) -> Need {
        let stage = self.state.stage(ticket);
        if self.lands_by_pull_request(ticket) {
            return self.merging_need(ticket, stage);
        }
        stage.and_then(|stage| self.lane_need(ticket, stage)).unwrap_or_else(|| self.queue_need(ticket))
    }

    pub(crate) fn queue_need(&self, ticket: &TicketState) -> Need {
        match (&ticket.landing, ticket.candidate(), &ticket.stage.failure) {
            (None, _, Some(failure)) => self.blame(ticket, failure),
            (None, _, None) => match ticket.not_before.filter(|time| *time > self.now) {
                Some(time) => Need::Backoff(time),
                None => Need::log(Event::LandingQueued),
            },
            (Some(_), Some(candidate), None) if !self.has_passed(ticket, &candidate.tree) => {
                Need::job(Role::check(), self.check_job(ticket, CheckPurpose::Candidate, &candidate.commit))
            }
            (Some(_), ..) => Need::Queue,
        }
    }

    pub(crate) fn open_dependencies<'a>(&'a self, ticket: &'a TicketState) -> impl Iterator<Item = &'a TicketState> {
        let known = ticket.ticket.depends_on.iter().filter_map(|id| self.state.tickets.get(id));
        let is_waived = |dependency: &TicketState| dependency.is_cancelled() && ticket.waived.contains(dependency.id());
        known.map(Box::as_ref).filter(move |dependency| !dependency.is_in_force() && !is_waived(dependency))
    }

    fn dependency_need(&self, ticket: &TicketState) -> Option<Need> {
        if let Some(cancelled) = self.open_dependencies(ticket).find(|dependency| dependency.is_cancelled()) {
            let id: &TicketId = cancelled.id();
            let hold = Hold::CancelledDependency { ticket: id.clone() };
            return Some(Need::hold(hold, format!("it depends on {id}, which was cancelled")));
        }
        self.open_dependencies(ticket).next().map(|_| Need::Dependencies)
    }

    fn input_need(&self, ticket: &TicketState) -> Option<Need> {
        let inputs = &ticket.ticket.inputs;
        let Some(missing) = &ticket.missing else {
            let has_mockup_stage = self.state.workflow(ticket).stages.iter().any(|stage| stage.mockup);
            let wants_mockup =
                has_mockup_stage && ticket.ticket.touches_ui && ticket.ticket.role.as_str() == "Frontend";
            let mockup = PathPattern::parse(&ticket.ticket.mockup_path()).ok().filter(|_| wants_mockup);
            let paths: Vec<_> = inputs.iter().cloned().chain(mockup).collect();
            return (!paths.is_empty()).then_some(Need::Inspection(paths));
        };
        let lacking: Vec<_> = missing.iter().filter(|path| inputs.contains(path)).map(PathPattern::as_str).collect();
        let reason = format!("these inputs are missing on the target: {}", lacking.join(", "));
        (!lacking.is_empty()).then(|| Need::hold(Hold::Stuck, reason))
    }

    fn memory_need(&self, ticket: &TicketState) -> Option<Need> {
        if ticket.has_memory_entry {
            return None;
        }
        if !ticket.stage.is_memory_missed {
            let details = format!("{MEMORY_BANK} has no whole entry for {}", ticket.id());
            return Some(Need::log(violation(Violation::MissingMemoryEntry, details)));
        }
        let role = Role::named("Compliance");
        if self.policy.agents.contains_key(&role) {
            return Some(Need::job(role, Job::Author { task: Task::Repair, rebase: false }));
        }
        let said = ticket.round.claim.as_ref().map(|claim| one_line(&claim.details)).filter(|text| !text.is_empty());
        let changed = ticket.changes.iter().map(|change| change.path.clone());
        let job = Job::WriteMemory {
            summary: ticket.ticket.title.clone(),
            decisions: said.map_or_else(|| "None were reported.".to_owned(), |text| clip(&text, 600)),
            artifacts: changed.filter(|path| !JOURNAL_FILES.contains(&path.as_str())).collect(),
        };
        Some(Need::job(role, job))
    }

    fn approval_need(&self, ticket: &TicketState, is_demanded: bool, lands: bool) -> Option<Need> {
        let checkpoints = if lands && !ticket.is_repairing { &ticket.ticket.checkpoints[..] } else { &[] };
        let is_due = is_demanded
            || !checkpoints.is_empty()
            || self.policy.autonomy <= if lands { Autonomy::L2 } else { Autonomy::L1 };
        let what = if lands { "its landing".to_owned() } else { format!("its {} stage", ticket.state) };
        let why = if checkpoints.is_empty() { String::new() } else { format!(": {}", checkpoints.join("; ")) };
        let hold = || Need::hold(Hold::Approval, format!("{what} waits for approval{why}"));
        (is_due && !ticket.stage.is_approved).then(hold)
    }
}

/// A ticket that stands still or is finished gives back what others could use, once no worker of its own is left.
fn give_back(ticket: &TicketState) -> Option<Need> {
    let is_over = ticket.is_finished() && !ticket.is_repairing;
    // Whoever took its locks might wait for its lane.
    let keeps_locks = ticket.delivery.lane.is_some()
        || matches!(ticket.held_for(), None | Some(Hold::Approval | Hold::Checkout { .. }));
    if ticket.locks.as_ref().is_some_and(|locks| is_over || locks.is_stale || !keeps_locks) {
        return Some(Need::log(Event::LocksReleased));
    }
    match ticket.slot {
        Some(slot) if is_over && ticket.has_unsaved => Some(Need::Tidying(Tidying::Salvage(slot))),
        Some(_) if !ticket.has_unsaved && (is_over || ticket.hold.is_some()) => {
            Some(Need::log(Event::WorktreeReleased))
        }
        _ if is_over && ticket.is_done() && ticket.has_started() && !ticket.is_tidied => {
            Some(Need::Tidying(Tidying::DeleteBranch))
        }
        _ => None,
    }
}

fn lacks_mockup(ticket: &TicketState) -> bool {
    !ticket.has_mockup && ticket.missing.iter().flatten().any(|path| path.is_exactly(&ticket.ticket.mockup_path()))
}

/// The designer alone leaves a file behind.
fn helper_job(role: &Role) -> Job {
    match role.as_str() {
        "UIDesigner" => Job::Author { task: Task::Answer, rebase: false },
        _ => Job::Reader { task: Task::Answer },
    }
}
