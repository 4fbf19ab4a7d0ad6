//! Flaky tests, and checks that cannot run beside each other.

use crate::engine::Core;

/// One flake beside other checks may be chance.
const FLAKES_THAT_SUGGEST_CROWDING: u32 = 2;

/// Lists the tests that are flaky whatever a ticket does.
pub(crate) fn known(core: &Core) -> Vec<String> {
    let flaky = core.state().target_health.flaky.iter();
    flaky.filter(|(_, flake)| flake.is_targets).map(|(name, _)| name.clone()).collect()
}

/// Gives a test that has failed only beside other checks. Once it fails alone too, it is merely flaky.
pub(crate) fn crowded_test(core: &Core) -> Option<&String> {
    let mut flaky = core.state().target_health.flaky.iter();
    let found =
        flaky.find(|(_, flake)| flake.alone == 0 && (flake.needs_room || flake.beside >= FLAKES_THAT_SUGGEST_CROWDING));
    found.map(|(name, _)| name)
}

/// Says how many sets of checks may run at once.
pub(crate) fn parallel_checks(core: &Core) -> usize {
    let state = core.state();
    let mut at_work = state.lock_holders.iter().chain(&state.merge_queue);
    let wants_room = at_work.any(|id| core.ticket(id).tests.crowded.is_some());
    if wants_room || crowded_test(core).is_some() { 1 } else { core.policy().parallel_checks.max(1) }
}
