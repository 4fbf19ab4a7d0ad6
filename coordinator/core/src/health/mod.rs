//! Looks for trouble: the sweep over workers and done tickets, and the survey of the world outside the log.

mod survey;
mod sweep;
#[cfg(test)]
mod tests;

use woodward_proto::Problem;

pub(crate) use self::{
    survey::{on_surveyed, survey_order, wants_frequent_surveys},
    sweep::sweep,
};
use crate::engine::Core;

/// What the last survey found of the machine.
#[derive(Debug, Default)]
pub(crate) struct MachineHealth {
    low_disk: Option<String>,
    unreadable_stop: Option<Problem>,
}

/// Says how little disk is left, when that is too little for new work.
pub(crate) fn low_disk(core: &Core) -> Option<&str> {
    core.health.low_disk.as_deref()
}

/// Says why the stop file cannot be read, if it cannot.
pub(crate) fn unreadable_stop(core: &Core) -> Option<&Problem> {
    core.health.unreadable_stop.as_ref()
}
