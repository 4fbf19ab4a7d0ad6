//! Finds the ticket that a person names.

use woodward_proto::{Refusal, TicketId, nearest};

use super::proposals;
use crate::{engine::Core, state::TicketState, text::short_reason};

pub(crate) fn find<'a>(core: &'a Core, id: &str) -> Result<&'a TicketState, Refusal> {
    core.state().tickets.get(id).map(Box::as_ref).ok_or_else(|| {
        if let Some(matter) = proposals::open_matter(core, id) {
            return Refusal::usage(format!("{id} is no ticket. {matter}"))
                .with_hint(format!("woodward approve {id}, or woodward reject {id} -m REASON"));
        }
        let similar = nearest(id, core.state().tickets.keys().map(TicketId::as_str));
        let hint = similar.map_or_else(
            || "add tickets with `woodward add`".to_owned(),
            |id| format!("did you mean {id}? `woodward status` lists them all"),
        );
        Refusal::usage(format!("there is no ticket {}", short_reason(id))).with_hint(hint)
    })
}
