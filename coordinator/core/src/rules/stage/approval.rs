//! The workflow, the ticket or the level of autonomy may ask for a person's approval.

use woodward_proto::{Autonomy, Hold};

use crate::{engine::Core, rules::need::Need, state::TicketState};

pub(crate) fn need(core: &Core, ticket: &TicketState, is_demanded: bool, lands: bool) -> Option<Need> {
    let checkpoints = if lands && !ticket.repair.is_open { &ticket.ticket.checkpoints[..] } else { &[] };
    let is_due = is_demanded
        || !checkpoints.is_empty()
        || core.policy().autonomy <= if lands { Autonomy::L2 } else { Autonomy::L1 };
    let what = if lands { "its landing".to_owned() } else { format!("its {} stage", ticket.state) };
    let why = if checkpoints.is_empty() { String::new() } else { format!(": {}", checkpoints.join("; ")) };
    let hold = || Need::hold(Hold::Approval, format!("{what} waits for approval{why}"));
    (is_due && !ticket.stage.is_approved).then(hold)
}
