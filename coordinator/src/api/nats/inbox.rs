//! Tickets and events from outside. JetStream holds each until it is in the log.

use std::{sync::Arc, time::Duration};

use async_nats::{
    header::NATS_MESSAGE_ID,
    jetstream::{
        Message,
        consumer::{AckPolicy, PullConsumer, pull},
        stream::{self, Stream},
    },
};
use futures_util::{FutureExt, StreamExt, future::BoxFuture};
use woodward_proto::{Reply, Subjects, TOKEN_HEADER};

use crate::{
    driver::handle::Handle,
    error::Result,
    nats::{Nats, NatsContext, queue_config},
    project::intake,
    runtime::shell::Shell,
    util::retry::Retry,
};

pub(crate) const CONSUMER: &str = "coordinator";
/// The most messages that are fetched, and committed, at once.
const BATCH: usize = 256;
const HEARTBEAT: Duration = Duration::from_secs(5);

pub(crate) fn inbox_config(subjects: &Subjects) -> stream::Config {
    queue_config(subjects.inbox_stream(), vec![subjects.tickets(), subjects.all_events()])
}

impl Nats {
    pub(crate) async fn inbox_stream(&self) -> Result<Stream> {
        self.queue(inbox_config(&self.subjects)).await
    }

    pub async fn read_inbox(self, handle: Handle, shell: Arc<Shell>) {
        let mut retry = Retry::default();
        while shell.cluster.is_some()
            && let Err(error) = self.prepare(&shell.settings()).await
        {
            retry.after(error).await;
        }
        loop {
            let read = tokio::select! {
                biased;
                () = handle.ended() => return,
                read = self.read_in_order(&handle, &shell) => read,
            };
            if let Err(error) = read {
                retry.after(error).await;
            }
        }
    }

    /// A consumer delivers again only after a time-out, and then out of order. So reading always begins with a new
    /// consumer, which starts at the oldest message that is not acknowledged, and it ends when a delivery goes missing.
    async fn read_in_order(&self, handle: &Handle, shell: &Arc<Shell>) -> Result<()> {
        let stream = self.inbox_stream().await?;
        let _ = stream.delete_consumer(CONSUMER).await;
        let config = pull::Config {
            durable_name: Some(CONSUMER.to_owned()),
            ack_policy: AckPolicy::Explicit,
            ..Default::default()
        };
        let consumer: PullConsumer = stream.create_consumer(config).await.or_fail("create the inbox's consumer")?;
        let held = consumer.cached_info().num_pending;
        if held == 0 {
            self.caught_up.send_replace(true);
        }
        let messages = consumer.stream().max_messages_per_batch(BATCH).heartbeat(HEARTBEAT).messages();
        let mut batches = messages.await.or_fail("read the inbox")?.ready_chunks(BATCH);
        let all_events = self.subjects.all_events();
        let (mut delivered, mut queued, mut is_last) = (0, Vec::new(), false);
        loop {
            // In a burst, each batch is read while the one before it is being committed.
            let is_catching_up = is_last && !self.has_caught_up();
            let batch = match (!is_catching_up).then(|| batches.next().now_or_never()).flatten() {
                Some(batch) => batch,
                None => {
                    acknowledge(&mut queued).await?;
                    if is_catching_up {
                        self.caught_up.send_replace(true);
                    }
                    batches.next().await
                }
            };
            let Some(batch) = batch else { return acknowledge(&mut queued).await };
            let earlier = queued.len();
            for message in batch {
                let message = message.or_fail("read the inbox")?;
                let info = message.info().or_fail("read the inbox")?;
                delivered += 1;
                if info.consumer_sequence != delivered || info.delivered > 1 {
                    return acknowledge(&mut queued).await;
                }
                is_last |= delivered >= held || info.pending == 0;
                // With no id of the publisher's, its place in the stream tells a second delivery from a second message.
                let place = || format!("{}@{}", info.stream_sequence, info.published.unix_timestamp_nanos());
                let id = header(&message, NATS_MESSAGE_ID).filter(|id| !id.is_empty());
                let id = id.map_or_else(place, str::to_owned);
                if let Some(worker) = message.subject.strip_prefix(all_events.trim_end_matches('>')) {
                    let token = header(&message, TOKEN_HEADER).unwrap_or_default();
                    let reply = handle.queue_event(worker, token, &message.payload, Some(&id)).await?;
                    queued.push((message, reply));
                } else {
                    // Tickets go one at a time. One that changes nothing leaves no receipt, and if it came again
                    // after a crash it would undo an edit that followed it.
                    acknowledge(&mut queued).await?;
                    intake::publish(handle, shell, &message.payload, &id).await?;
                    message.double_ack().await.or_fail("acknowledge a message")?;
                }
            }
            for (message, reply) in queued.drain(..earlier.min(queued.len().saturating_sub(1))) {
                reply.await?;
                message.ack().await.or_fail("acknowledge a message")?;
            }
        }
    }
}

/// Acknowledges each event once it is in the log. The server takes acknowledgements in order, so only the last is
/// waited for.
async fn acknowledge(queued: &mut Vec<(Message, BoxFuture<'_, Result<Reply>>)>) -> Result<()> {
    let count = queued.len();
    for ((message, reply), number) in queued.drain(..).zip(1..) {
        reply.await?;
        let sent = if number == count { message.double_ack().await } else { message.ack().await };
        sent.or_fail("acknowledge a message")?;
    }
    Ok(())
}

fn header(message: &Message, name: impl async_nats::header::IntoHeaderName) -> Option<&str> {
    Some(message.headers.as_ref()?.get(name)?.as_str())
}
