//! What is known of the target: the commits that pass the checks, those that fail, and the tests that are flaky.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use woodward_proto::{CheckPurpose, Event, Flake, FlakeOrigin, Oid, Record, Seq, TestCase, Timestamp};

use super::{Recent, Worker, sparse::sparse};

const FLAKES_REMEMBERED: usize = 200;

sparse! {
    struct TargetHealth {
        green: Recent<Oid, 256>,
        /// The commits that this coordinator has seen fail. A new coordinator looks again.
        red: BTreeMap<Oid, RedCommit>,
        /// The record that last told this coordinator whether the target passes.
        checked_at: Seq,
        breakage: Option<Breakage>,
        flaky: BTreeMap<String, FlakeHistory>,
    }
}

/// The first check that fails on a commit of the target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RedCommit {
    pub command: String,
    pub output: String,
    pub failures: Vec<TestCase>,
}

sparse! {
    /// The time from the first red commit of the target to the next green one.
    struct Breakage {
        since: Seq,
        is_told: bool,
        /// A ticket that names no paths has started since then.
        was_tried: bool,
    }
}

sparse! {
    struct FlakeHistory {
        times: u32,
        last: Option<Timestamp>,
        /// The test is flaky on the target alone.
        is_targets: bool,
        /// How often this coordinator has seen the test flake while other checks ran, and while none did.
        beside: u32,
        alone: u32,
        /// This coordinator has seen the test fail in every run beside other checks, and pass alone.
        needs_room: bool,
    }
}

impl TargetHealth {
    pub(super) fn apply(&mut self, record: &Record, worker: Option<&Worker>) {
        if let Event::ChecksPassed { findings: Some(findings), .. } = &record.event {
            let had_company = worker.is_some_and(|worker| worker.had_company);
            findings.flakes.iter().for_each(|flake| self.count(flake, had_company, record.time));
        }
        match &record.event {
            Event::CoordinatorStarted { .. } => {
                (self.red, self.checked_at) = Default::default();
                self.flaky.values_mut().for_each(|flake| (flake.beside, flake.alone, flake.needs_room) = (0, 0, false));
            }
            Event::ChecksPassed { purpose: CheckPurpose::Baseline, commit, .. }
            | Event::TicketLanded { commit }
            | Event::RepairClosed { commit: Some(commit) } => {
                self.green.insert(commit);
                (self.checked_at, self.breakage) = (record.seq, None);
            }
            Event::ChecksFailed { purpose: CheckPurpose::Baseline, commit, command, output, failures, .. } => {
                let red = RedCommit { command: command.clone(), output: output.clone(), failures: failures.clone() };
                self.red.insert(commit.clone(), red);
                self.checked_at = record.seq;
            }
            Event::TargetBroken { .. } => self.breakage = Some(Breakage { since: record.seq, ..Breakage::default() }),
            Event::BrokenTargetNotified => self.breakage.iter_mut().for_each(|breakage| breakage.is_told = true),
            _ => {}
        }
    }

    fn count(&mut self, Flake { name, origin }: &Flake, had_company: bool, time: Timestamp) {
        let flake = self.flaky.entry(name.clone()).or_default();
        (flake.times, flake.last) = (flake.times + 1, Some(time));
        flake.is_targets |= *origin == FlakeOrigin::Target;
        match (origin, had_company) {
            (FlakeOrigin::Neighbours, _) => flake.needs_room = true,
            (_, true) => flake.beside += 1,
            (_, false) => flake.alone += 1,
        }
        if self.flaky.len() > FLAKES_REMEMBERED
            && let Some((oldest, _)) = self.flaky.iter().min_by_key(|(_, flake)| flake.last)
        {
            self.flaky.remove(&oldest.clone());
        }
    }
}
