//! Adds the tickets that an outside publisher sends.

use std::sync::Arc;

use woodward_core::Input;
use woodward_proto::{Query, Reply, Request};

use super::outputs::OutputPublisher;
use crate::{
    driver::handle::{Handle, loggable_id},
    error::{Error, Result},
    project::{intake::read_message, landed_commits, live::LiveProject, token},
    util::blocking,
};

/// Adds the tickets of one message, all or none. After an error, the message must be tried again.
pub(super) async fn add(
    handle: &Handle,
    live: &Arc<LiveProject>,
    outputs: &OutputPublisher,
    body: &[u8],
    message_id: &str,
) -> Result<()> {
    let Reply::Tickets(known) = handle.call(Request::Query(Query::Tickets)).await? else {
        return Err(Error::new("cannot list the known tickets"));
    };
    let body = str::from_utf8(body).map_or_else(|_| body.to_vec(), |text| token::redact(text).into_bytes());
    let live = live.clone();
    let read = blocking(move || {
        let (history, mut requests) = (landed_commits(&live.project.repo, live.branch())?, Vec::new());
        Ok::<_, Error>(read_message(&live, &body, &known, &history, &mut requests).map_err(|fault| (fault, requests)))
    });
    match read.await? {
        Ok(submissions) => {
            handle.decide(Input::Published { submissions, message_id: Some(loggable_id(message_id)) }).await
        }
        Err((fault, requests)) => {
            outputs.refuse_requests(requests, &fault).await?;
            handle.reject(None, &fault.in_full(), Some(message_id)).await
        }
    }
    .map(drop)
}
