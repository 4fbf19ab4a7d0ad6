//! A person's decisions. Whether one fits is for the core to say; here it is only settled that a person sent it.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::{ConnectInfo, State, rejection::JsonRejection},
    http::StatusCode,
};
use serde::{Deserialize, Serialize};
use woodward_proto::{Command, Refusal, Reply, Request, Seq};

use super::{
    desk::Desk,
    failure::{Answer, Failure},
    guard::{Access, Guard},
    peer::Peer,
};
use crate::{error::internal_fault, project::token, util::blocking};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Approve,
    Reject,
    Answer,
    Retry,
    Cancel,
    Pause,
    Resume,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Decision {
    action: Action,
    id: Option<String>,
    message: Option<String>,
    /// The hold that the person had before them. If the ticket has left it, the decision is about other work.
    held_at: Option<Seq>,
}

#[derive(Serialize)]
pub(super) struct Decided {
    outcome: String,
}

impl Decision {
    fn command(&self) -> Result<Command, Refusal> {
        let required = |name: &str, field: &Option<String>| match field.as_deref().map(str::trim) {
            None | Some("") => Err(Refusal::usage(format!("this action needs `{name}`"))),
            Some(text) => Ok(token::redact(text)),
        };
        let (id, message) = (required("id", &self.id), required("message", &self.message));
        Ok(match self.action {
            Action::Approve => Command::Approve { id: id? },
            Action::Reject => Command::Reject { id: id?, message: message? },
            Action::Answer => Command::Answer { id: id?, message: message? },
            Action::Retry => Command::Retry { id: id? },
            Action::Cancel => Command::Cancel { id: id? },
            Action::Pause => Command::Pause,
            Action::Resume => Command::Resume,
        })
    }
}

pub(super) async fn decide(
    State(desk): State<Arc<Desk>>,
    Extension(access): Extension<Access>,
    Extension(guard): Extension<Arc<Guard>>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    body: Result<Json<Decision>, JsonRejection>,
) -> Answer<Decided> {
    if access != Access::Decide {
        return Err(Failure::new(StatusCode::FORBIDDEN, "this token can only read")
            .with_hint("a decision needs the token of the address that Woodward printed at its start"));
    }
    let sender = blocking(move || peer.refuse_under_worker(&guard.state_dir)).await;
    sender.map_err(|refusal| Failure::from(refusal).with_status(StatusCode::FORBIDDEN))?;

    let Json(decision) = body.map_err(|fault| Failure::new(StatusCode::BAD_REQUEST, fault.body_text()))?;
    let command = decision.command()?;
    if let (Some(id), Some(seen)) = (&decision.id, decision.held_at) {
        let (_, chronicle) = desk.look().await?;
        if chronicle.holds.get(id.as_str()).is_none_or(|held| held.seq != seen) {
            return Err(Refusal::new("the ticket has moved on since you looked").with_hint("look at it again").into());
        }
    }
    match desk.handle.call(Request::Command(command)).await? {
        Reply::Accepted(outcome) => Ok(Json(Decided { outcome })),
        Reply::Refused(refusal) => Err(refusal.into()),
        _ => Err(internal_fault().into()),
    }
}
