//! Learns which tests ran on the commit that a change stands on.

use woodward_git::Version;
use woodward_proto::Ending;

use super::{
    cache::{Entry, KnownRuns},
    marks::Mark,
    slot::CheckSlot,
    suite::{Check, Suite},
};

pub(super) struct BaseRuns {
    pub runs: KnownRuns,
    /// This job made the runs, so the machine has not changed since.
    pub is_fresh: bool,
}

/// Returns the base's runs, and makes them if this machine has not.
pub(super) async fn find(slot: &mut CheckSlot<'_>, suite: &Suite, base: &Version) -> Result<BaseRuns, Ending> {
    // A check that names no test here may have done so on the base.
    let may_name_tests = |check: &&Check| {
        check.inventory().is_some()
            || check.test_command().is_some() && !Mark::Runnerless.is_on(slot.attempt, &check.command)
    };
    let wanted: Vec<_> = suite.checks().filter(may_name_tests).collect();
    let entry = match wanted.is_empty() {
        true => Entry::try_take(slot.attempt, &base.tree),
        false => Some(Entry::take(slot.attempt, &base.tree).await?),
    };
    let runs = entry.as_ref().map(Entry::read).unwrap_or_default();
    match wanted.iter().all(|check| runs.contains_key(&check.command)) {
        true => Ok(BaseRuns { runs, is_fresh: false }),
        false => make(slot, suite, base, entry).await,
    }
}

/// Runs the checks on the base again.
pub(super) async fn renew(slot: &mut CheckSlot<'_>, suite: &Suite, base: &Version) -> Result<BaseRuns, Ending> {
    make(slot, suite, base, Entry::try_take(slot.attempt, &base.tree)).await
}

async fn make(
    slot: &mut CheckSlot<'_>,
    suite: &Suite,
    base: &Version,
    entry: Option<Entry>,
) -> Result<BaseRuns, Ending> {
    slot.attempt.note("Learning which tests run without the change.");
    let repeated = if slot.hold(base).await? { suite.repeat(slot, "base").await? } else { Vec::new() };
    let runs = repeated.iter().map(|(check, series)| (check.command.clone(), series.last.to_known())).collect();
    if let Some(entry) = entry {
        entry.write(slot.attempt, &runs);
    }
    for (check, series) in &repeated {
        Mark::learn(slot.attempt, &check.command, series);
    }
    Ok(BaseRuns { runs, is_fresh: true })
}
