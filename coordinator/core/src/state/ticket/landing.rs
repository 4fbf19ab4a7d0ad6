//! A ticket's place in the merge queue.

use serde::{Deserialize, Serialize};
use woodward_proto::{Candidate, Event, Record, Seq};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct QueuePlace {
    pub queued: Seq,
    /// The last record about this place.
    pub turn: Seq,
    pub candidate: Option<Candidate>,
    /// The target may have moved to the candidate already, so nothing else may happen until git has answered.
    pub is_advancing: bool,
}

pub(super) fn apply(place: &mut Option<QueuePlace>, record: &Record) {
    match &record.event {
        Event::LandingQueued | Event::CandidateDropped { .. } => {
            let queued = place.as_ref().map_or(record.seq, |place| place.queued);
            *place = Some(QueuePlace { queued, turn: record.seq, candidate: None, is_advancing: false });
        }
        Event::CandidateBuilt(candidate) | Event::LandingStarted(candidate) => {
            if let Some(place) = place {
                place.candidate = Some(candidate.clone());
                place.is_advancing = matches!(record.event, Event::LandingStarted(_));
            }
        }
        Event::LandingDequeued { .. }
        | Event::TicketLanded { .. }
        | Event::TicketReverted { .. }
        | Event::RepairClosed { .. } => *place = None,
        _ => {}
    }
}
