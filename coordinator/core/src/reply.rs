//! The result of a person's command or an agent's event.

use woodward_proto::Refusal;

/// What a command or an event did, or why it did nothing.
pub(crate) type Answer = Result<String, Refusal>;
