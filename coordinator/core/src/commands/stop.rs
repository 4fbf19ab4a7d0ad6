//! `stop`: this coordinator ends, at once or after the running stages.

use woodward_proto::FenceCause;

use crate::{engine::Core, pool, reply::Answer};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stopping {
    AfterStages,
    Now,
}

pub(super) fn stop(core: &mut Core, now: bool) -> Answer {
    for worker in core.state().workers.keys().filter(|_| now).cloned().collect::<Vec<_>>() {
        pool::fence(core, &worker, FenceCause::Withdrawn, "Woodward was told to stop");
    }
    if !core.has_started() {
        return Ok("no coordinator is running".into());
    }
    core.commands.stopping = core.commands.stopping.max(Some(if now { Stopping::Now } else { Stopping::AfterStages }));
    if !now {
        return Ok("stopping once the running stages have finished".into());
    }
    Ok("stopping: the workers are ended, and their work is kept".into())
}

pub(crate) fn stopping(core: &Core) -> Option<Stopping> {
    core.commands.stopping
}
