//! The results of the small effects that a ticket waits for. A result that is no longer wanted is dropped.

use woodward_proto::{Event, PathPattern, Seq, TicketId};

use crate::{
    engine::Core,
    recorder,
    rules::{
        need::{self, Need},
        target,
    },
};

pub(crate) fn on_inspected(core: &mut Core, id: &TicketId, missing: Vec<PathPattern>) {
    if core.state().tickets.get(id).is_some_and(|ticket| matches!(need::of(core, ticket), Need::Inspection(_))) {
        recorder::log(core, id, Event::TicketInspected { missing });
    }
}

pub(crate) fn on_tidied(core: &mut Core, id: &TicketId) {
    if core.state().tickets.get(id).is_some_and(|ticket| matches!(need::of(core, ticket), Need::Tidying(_))) {
        recorder::log(core, id, Event::TicketTidied);
    }
}

pub(crate) fn on_notified(core: &mut Core, id: &TicketId, about: Seq) {
    if core.state().tickets.get(id).is_some_and(|ticket| ticket.waiting.untold == Some(about)) {
        recorder::log(core, id, Event::PersonNotified { about });
    }
}

pub(crate) fn on_target_alerted(core: &mut Core) {
    if target::is_untold(core) {
        recorder::log_project(core, Event::BrokenTargetNotified);
    }
}
