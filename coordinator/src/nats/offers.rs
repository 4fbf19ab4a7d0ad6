//! Packets for `external` agents. The stream holds just those that are open: the log says which, and the stream follows.

use async_nats::jetstream::{message::PublishMessage, stream::Stream};
use tokio::sync::oneshot;
use woodward_proto::{Offer, Role};

use super::{Nats, NatsContext};
use crate::{
    error::{Error, Result},
    log::trace::TRACE_HEADER,
    util::retry::Retry,
};

/// What a message's headers may take of the server's limit.
pub(crate) const HEADER_BYTES: usize = 256;

impl Nats {
    /// Keeps the packet in the stream until it is claimed or withdrawn. The error says that it can never be sent.
    pub async fn offer(&self, offer: Offer, traceparent: String, mut withdrawal: oneshot::Receiver<()>) -> Result<()> {
        let role = offer.packet.role.clone();
        let message = PublishMessage::build().message_id(uuid::Uuid::new_v4().to_string());
        let message = message.header(TRACE_HEADER, traceparent).payload(self.encode(offer)?.into());
        let publish = async {
            // The packet's claim may be waiting in the inbox, and then a second agent must not get the packet.
            let _ = self.caught_up.subscribe().wait_for(|caught_up| *caught_up).await;
            let mut retry = Retry::default();
            loop {
                match self.publish_packet(&role, message.clone()).await {
                    Ok(published) => break published,
                    Err(error) => retry.after(error).await,
                }
            }
        };
        let (stream, sequence) = tokio::select! {
            biased;
            _ = &mut withdrawal => return Ok(()),
            published = publish => published,
        };
        let _ = withdrawal.await;
        // The message is gone already if an agent acknowledged it.
        let _ = stream.delete_message(sequence).await;
        Ok(())
    }

    async fn publish_packet(&self, role: &Role, message: PublishMessage) -> Result<(Stream, u64)> {
        let stream = self.work_stream().await?;
        self.create_consumer(&stream, role.clone()).await?;
        let sent = self.jetstream.send_publish(self.subjects.work(role), message).await.or_fail("take a packet")?;
        Ok((stream, sent.await.or_fail("store a packet")?.sequence))
    }

    /// Encodes the offer. The prompt only repeats the packet, so it is left out of an offer that is too large.
    fn encode(&self, mut offer: Offer) -> Result<Vec<u8>> {
        let limit = self.client.max_payload().saturating_sub(HEADER_BYTES);
        let fitting = |offer: &Offer| serde_json::to_vec(offer).ok().filter(|json| json.len() <= limit);
        if let Some(json) = fitting(&offer) {
            return Ok(json);
        }
        offer.prompt.clear();
        fitting(&offer).ok_or_else(|| {
            let id = &offer.packet.ticket.id;
            Error::new(format!("the packet for {id} is larger than the {limit} bytes that the NATS server takes"))
                .with_hint(format!("raise the server's `max_payload`, or run `woodward cancel {id}`"))
        })
    }
}
