//! The ticket must say enough before its first agent starts.

use woodward_proto::{Event, HandOff, Hold, Stage};

use crate::{
    engine::Core,
    rules::{
        hand_offs,
        need::{Need, Step},
    },
    state::TicketState,
};

const ISSUE_SCHEMA: &str = "## Summary\n<what and why>\n\n## Acceptance Criteria\n- [ ] <criterion>\n\n## CUJs\n\
    - #<journey-name>: <description>\n\n## Test Plan\n**Epic:** epic:<name>\n**Size:** <XS, S, M, L or XL>\n\n\
    ### Automated Tests\n```sh\n<command>\n```\n\n### Manual Verification\n- [ ] <check>";

/// Asks the hand-off's sender once for what the ticket lacks, and after that a person.
pub(super) fn need(core: &Core, ticket: &TicketState, stage: &Stage, intake: &HandOff) -> Option<Need> {
    if ticket.delivery.is_briefed {
        return None;
    }
    let missing = hand_offs::missing(core, ticket, stage, intake, |_| true);
    if missing.is_empty() {
        let note = Box::new(hand_offs::write_up(core, ticket, stage, intake, 0));
        let events = vec![Event::BriefAccepted { brief: Box::new(ticket.brief()) }, Event::NoteWritten { note }];
        return Some(Need::Step(Step::LogAll(events)));
    }
    let blocked = hand_offs::blocked(core, ticket, intake, 0, &missing);
    if ticket.delivery.was_brief_asked_for || core.policy().agent(&intake.from).is_none() {
        return Some(Need::hold(Hold::Question, blocked));
    }
    let question = format!(
        "{blocked}. Give what is missing as your answer, in this form. Sizes run from XS, a one-line fix, over M, \
         several files, to XL, a large refactoring. From {} up, CUJs and a test plan are required.\n\n{ISSUE_SCHEMA}",
        intake.sized_from
    );
    Some(Need::log(Event::QuestionRouted { chain: Vec::new(), to: intake.from.clone(), question }))
}
