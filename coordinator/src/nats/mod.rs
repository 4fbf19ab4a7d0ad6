//! The NATS carrier. `docs/nats.md` has the subjects.

pub(crate) mod bus;
mod calls;
pub(crate) mod offers;
pub(crate) mod owner;

use std::{fmt::Display, time::Duration};

use async_nats::{
    Client, Message,
    connection::State,
    jetstream::{self, Context, response::Response, stream},
};
use futures_util::StreamExt;
use serde::de::IgnoredAny;
use tokio::sync::watch;
use woodward_config::Settings;
use woodward_link::{Party, connect_nats_as};
use woodward_proto::{Json, Request, Role, Subjects};

use crate::{
    driver::handle::Handle,
    error::{Error, Result},
    project::Project,
    util::retry::RETRY_AFTER,
};

pub(crate) const API_TIMEOUT: Duration = Duration::from_secs(30);
/// A request to a server that is just dying gets no answer at all.
const CLUSTER_API_TIMEOUT: Duration = Duration::from_secs(6);
/// Calls that are answered side by side, and so can share a commit.
const CONCURRENT_CALLS: usize = 256;

#[derive(Clone)]
pub(crate) struct Nats {
    pub subjects: Subjects,
    pub client: Client,
    jetstream: Context,
    /// Copies of each stream that it creates.
    replicas: usize,
    /// All that came in while no coordinator ran is in the log.
    pub caught_up: watch::Sender<bool>,
}

/// Checks that the server can be reached, has JetStream and has not given the project's name to another, and gives its
/// version. It changes nothing there.
pub async fn check_nats(project: &Project) -> Result<String> {
    let url = project.settings.nats_url.as_deref().ok_or_else(|| Error::usage("the settings name no NATS server"))?;
    let party = if project.settings.cluster.is_some() { Party::Operator } else { Party::Coordinator };
    let (client, _) = connect(url, party).await?;
    owner::check_name(project, party).await?;
    Ok(client.server_info().version)
}

async fn connect(url: &str, party: Party) -> Result<(Client, Context)> {
    let (client, _) = connect_nats_as(url, party).await?;
    let mut jetstream = jetstream::new(client.clone());
    jetstream.set_timeout(API_TIMEOUT);
    // The library's own `query_account` cannot read the answer of NATS 2.9.
    let cause = match jetstream.request::<_, _, Response<IgnoredAny>>("INFO", &serde_json::json!({})).await {
        Ok(Response::Ok(_)) => return Ok((client, jetstream)),
        Ok(Response::Err { error }) => error.to_string(),
        Err(cause) => cause.to_string(),
    };
    Err(Error::new(format!("the NATS server does not offer JetStream: {cause}"))
        .with_hint("start it with `nats-server --jetstream`, and enable JetStream for the account"))
}

impl Nats {
    /// Connects, takes the project's name, and creates the streams and the roles' consumers.
    pub async fn connect(url: &str, project: &Project) -> Result<Self> {
        let (client, jetstream) = connect(url, Party::Coordinator).await?;
        owner::claim_for_clone(project).await?;
        let subjects = Subjects::new(&project.settings.project);
        let nats = Self { subjects, client, jetstream, replicas: 1, caught_up: watch::Sender::new(false) };
        nats.prepare(&project.settings).await.map(|()| nats)
    }

    /// Over a cluster's connection. The streams are prepared before the inbox is read, so a takeover does not wait.
    pub fn over(client: Client, settings: &Settings, replicas: usize) -> Self {
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(CLUSTER_API_TIMEOUT);
        let subjects = Subjects::new(&settings.project);
        Self { subjects, client, jetstream, replicas, caught_up: watch::Sender::new(false) }
    }

    pub async fn prepare(&self, settings: &Settings) -> Result<()> {
        self.inbox_stream().await?;
        self.prepare_work_stream(Role::built_in().chain(settings.policy.own_roles.iter().cloned())).await
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    pub fn has_caught_up(&self) -> bool {
        *self.caught_up.borrow()
    }

    /// Answers the calls of Woodward's own workers. They send again whatever gets no answer.
    pub async fn answer_workers(self, handle: Handle) {
        loop {
            match self.client.subscribe(self.subjects.worker_calls()).await {
                Ok(calls) => calls.for_each_concurrent(CONCURRENT_CALLS, |call| self.answer(&handle, call)).await,
                Err(cause) => tracing::warn!("cannot listen for workers on NATS: {cause}"),
            }
            tokio::time::sleep(RETRY_AFTER).await;
        }
    }

    async fn answer(&self, handle: &Handle, call: Message) {
        if let Some(term) = &handle.shell().term
            && !term.may_answer().await
        {
            return;
        }
        let reply = match Request::from_json(&call.payload) {
            Ok(request @ (Request::Worker { .. } | Request::Event { .. })) => handle.call(request).await,
            // Nothing here shows that a person sent it.
            Ok(Request::Command(_) | Request::Query(_)) => {
                handle.reject(None, "commands and queries are not taken over NATS", None).await
            }
            Err(cause) => handle.reject(None, &format!("a worker's call cannot be read: {cause}"), None).await,
        };
        let subject = call.reply.filter(|subject| may_reply_to(subject));
        if let (Ok(Ok(json)), Some(subject)) = (reply.as_ref().map(Json::to_json), subject) {
            let _ = self.client.publish(subject, json.into()).await;
        }
    }

    /// One that exists keeps its operator's settings.
    pub async fn queue(&self, config: stream::Config) -> Result<stream::Stream> {
        let action = format!("create the stream {}", config.name);
        let config = stream::Config { num_replicas: self.replicas, ..config };
        self.jetstream.get_or_create_stream(config).await.or_fail(action)
    }
}

/// A stream that keeps each message until it is acknowledged.
pub(crate) fn queue_config(name: String, subjects: Vec<String>) -> stream::Config {
    stream::Config { name, subjects, retention: stream::RetentionPolicy::WorkQueue, ..Default::default() }
}

/// NATS does not check where a reply is asked to go. Nobody may have a coordinator write to a stream in their place.
pub(crate) fn may_reply_to(subject: &str) -> bool {
    !subject.starts_with("woodward.") && !subject.starts_with('$')
}

pub(crate) trait NatsContext<T> {
    /// Completes the sentence "NATS could not `action`".
    fn or_fail(self, action: impl Display) -> Result<T>;
}

impl<T, E: Display> NatsContext<T> for Result<T, E> {
    fn or_fail(self, action: impl Display) -> Result<T> {
        self.map_err(|cause| {
            Error::new(format!("NATS could not {action}: {cause}"))
                .with_hint("see the server's log, and check the account's permissions and limits")
        })
    }
}
