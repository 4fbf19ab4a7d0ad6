//! All that is known of one ticket.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use woodward_proto::{
    AgentEvent, Candidate, Change, CommandOutcome, Hold, Leak, LeftOut, Oid, PathPattern, Role, Seq, Slot, StateName,
    Ticket, TicketId, Timestamp, Usage, Verdict, Work, WorkerId, state,
};

use super::{
    delivery::{Delivery, ReviewerReport},
    team::Team,
};

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares fields that start at their default and stay out of a snapshot while they have it.
macro_rules! sparse {
    ($(#[$meta:meta])* struct $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        pub(crate) struct $name {
            $($(#[$doc])* #[serde(default, skip_serializing_if = "is_default")] pub $field: $type,)*
        }
    };
}
pub(super) use sparse;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct TicketState {
    pub ticket: Arc<Ticket>,
    /// The key of its pinned workflow.
    pub workflow: String,
    pub added: Seq,
    pub state: StateName,
    pub entered: Timestamp,
    pub last_progress: Timestamp,
    pub facts: Facts,
}

impl std::ops::Deref for TicketState {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.facts
    }
}

sparse! {
    /// What the records after the first have added.
    struct Facts {
        /// The ticket as its file or issue last gave it, if a decision has edited it since.
        submitted: Option<Arc<Ticket>>,
        commit: Option<Oid>,
        was_found_done: bool,
        /// It landed before, and a person asked for it again.
        is_redone: bool,
        is_on_earlier_target: bool,
        /// A person wants it done although it was deleted from its file.
        outlives_its_file: bool,
        hold: Option<Held>,
        /// The strategic events that hold it up, by their id, with the reason.
        pauses: BTreeMap<String, String>,
        /// The record that called for a person who has not been told.
        untold: Option<Seq>,
        /// Cancelled dependencies that a person chose to go on without.
        waived: BTreeSet<TicketId>,
        /// Which of the files that it needs are missing on the target, once that is known.
        missing: Option<Vec<PathPattern>>,
        has_mockup: bool,

        locks: Option<Locks>,
        /// The record that first found it waiting for a lock.
        waiting_since: Option<Seq>,
        granted: Vec<(PathPattern, String)>,

        live_workers: Vec<WorkerId>,
        all_workers: Vec<WorkerId>,
        conversations: BTreeMap<Role, String>,
        slot: Option<Slot>,
        /// Its worktree holds changes that no snapshot has.
        has_unsaved: bool,
        is_tidied: bool,

        work: Option<Work>,
        changes: Vec<Change>,
        out_of_scope: Vec<String>,
        /// The files of its work that hold conflict markers.
        unresolved: Vec<String>,
        leaks: Vec<Leak>,
        /// Work that its commit lacks, and that no person has been shown.
        left_out: Vec<LeftOut>,
        /// The paths without which a person let it go on.
        forgone: BTreeSet<String>,
        /// The files that others changed on its branch.
        taken_in: BTreeSet<String>,
        has_memory_entry: bool,
        /// Protected files as a person approved them.
        approved_files: BTreeMap<String, Option<Oid>>,
        /// The last trees on which its checks passed.
        passed: Vec<Oid>,

        counters: Counters,
        not_before: Option<Timestamp>,
        stall_warning: Option<Timestamp>,
        /// Its latest worker was ended for showing no life.
        has_stalled: bool,
        feedback: Vec<String>,
        answers: Vec<String>,
        round: Round,
        stage: StageFacts,
        landing: Option<Landing>,
        team: Team,
        delivery: Delivery,

        is_repairing: bool,
        repairs: u32,
        has_broken_chain: bool,
        usage: Usage,
        /// What it had spent when a person last reset its budget.
        usage_forgiven: Usage,
        /// Some of what it has spent since then was never reported.
        has_presumed_usage: bool,
        reworked_at: Vec<Timestamp>,
        seconds: Vec<(StateName, f64)>,
    }
}

sparse! {
    /// What a person's `retry` resets.
    struct Counters {
        reworks: u32,
        retries: u32,
        conflicts: u32,
        questions: u32,
    }
}

sparse! {
    /// One pass through the stages. A rework starts a new one.
    struct Round {
        trail: Vec<StateName>,
        /// The implementer's accepted report.
        claim: Option<Box<AgentEvent>>,
        authors: Vec<WorkerId>,
        notes: Vec<String>,
        reviews: Vec<Review>,
        /// Open questions. The last is answered first.
        questions: Vec<Question>,
        may_be_empty: bool,
        /// The stage whose failed review a person has overruled.
        overruled: Option<StateName>,
    }
}

sparse! {
    /// One stay in one stage.
    struct StageFacts {
        is_authored: bool,
        is_approved: bool,
        is_memory_missed: bool,
        is_advised: bool,
        has_reports: bool,
        is_handed_off: bool,
        reports: Vec<ReviewerReport>,
        /// How each named command ended, and what it printed.
        commands: BTreeMap<String, (CommandOutcome, String)>,
        /// How many of the stages after this one were skipped.
        skipped: usize,
        needs_rebase: bool,
        failure: Option<Box<CheckFailure>>,
        /// The roles that have asked a question.
        askers: BTreeSet<Role>,
        /// Why the last try of this stage did not count.
        feedback: Option<String>,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Held {
    pub hold: Hold,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Locks {
    pub paths: Vec<PathPattern>,
    pub resources: Vec<String>,
    pub since: Seq,
    /// The ticket was edited after it took them.
    pub is_stale: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Review {
    pub stage: StateName,
    pub role: Role,
    pub worker: Option<WorkerId>,
    pub tree: Oid,
    pub verdict: Verdict,
    pub findings: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Question {
    /// The roles that wait for the answer, the first asker first.
    pub chain: Vec<Role>,
    pub to: Role,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CheckFailure {
    /// The commit of the target under the tree that failed.
    pub base: Oid,
    pub command: String,
    pub output: String,
    pub is_verify: bool,
}

/// A place in the merge queue.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Landing {
    pub queued: Seq,
    /// The last record about this place.
    pub turn: Seq,
    pub candidate: Option<Candidate>,
    /// The target may have moved to the candidate already, so nothing else may happen until git has answered.
    pub is_advancing: bool,
}

impl Round {
    /// The failed reviews that stand.
    pub fn rejections(&self) -> impl Iterator<Item = &Review> {
        let failed = self.reviews.iter().filter(|review| review.verdict == Verdict::Fail);
        failed.filter(|review| self.overruled.as_ref() != Some(&review.stage))
    }

    pub fn rejection(&self) -> Option<&Review> {
        self.rejections().next()
    }
}

impl TicketState {
    pub fn id(&self) -> &TicketId {
        &self.ticket.id
    }

    /// Whether this is something else than its file or issue said last time, and than the ticket now says.
    pub fn is_edited_by(&self, read: &Ticket) -> bool {
        let differs = |known: &Ticket| match known.provenance == read.provenance {
            true => known != read,
            false => *known != Ticket { provenance: known.provenance.clone(), ..read.clone() },
        };
        differs(&self.ticket) && self.submitted.as_deref().is_none_or(differs)
    }

    pub fn is_in(&self, state: &str) -> bool {
        self.state.as_str() == state
    }

    pub fn is_done(&self) -> bool {
        self.is_in(state::DONE)
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_in(state::CANCELLED)
    }

    pub fn is_finished(&self) -> bool {
        self.is_done() || self.is_cancelled()
    }

    pub fn has_started(&self) -> bool {
        !self.all_workers.is_empty()
    }

    pub fn is_advancing(&self) -> bool {
        self.landing.as_ref().is_some_and(|landing| landing.is_advancing) || self.is_merging()
    }

    pub fn is_merging(&self) -> bool {
        self.delivery.pull.as_ref().is_some_and(|pull| pull.is_merging)
    }

    pub fn candidate(&self) -> Option<&Candidate> {
        self.landing.as_ref()?.candidate.as_ref()
    }

    pub fn tree(&self) -> Option<&Oid> {
        self.work.as_ref().map(|work| &work.tree)
    }

    pub fn held_for(&self) -> Option<&Hold> {
        self.hold.as_ref().map(|held| &held.hold)
    }

    /// Gives the ticket that this one's agent says it is blocked by.
    pub fn blocker(&self) -> Option<&TicketId> {
        if let Some(Hold::BlockedBy { ticket }) = self.held_for() { Some(ticket) } else { None }
    }

    pub fn is_undone(&self) -> bool {
        self.held_for() == Some(&Hold::Undone)
    }

    /// Whether others may build on the ticket.
    pub fn is_in_force(&self) -> bool {
        self.is_done() && !self.is_undone()
    }
}
