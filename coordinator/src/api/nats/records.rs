//! Publishes every committed record, in order.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use async_nats::HeaderMap;
use serde_json::Value;
use woodward_proto::{Event, Json, Record};

use crate::{
    driver::handle::Handle,
    error::Result,
    nats::{Nats, NatsContext, offers::HEADER_BYTES},
    telemetry::TRACE_HEADER,
    util::files,
};

/// The file in the state folder with the last record that is out.
pub(crate) const BOOKMARK: &str = "published";
/// In a burst, records wait this long for company: a page costs a round trip and a new bookmark.
const GATHER_FOR: Duration = Duration::from_millis(25);
/// What is kept of a record that is too large for the server.
const ESSENTIALS: [&str; 5] = ["seq", "time", "event", "ticket_id", "worker_id"];

impl Nats {
    /// Goes on where the last coordinator stopped, so records that commands added in between are published too. It ends
    /// once the coordinator has, and its last record is out.
    pub async fn publish_log(self, handle: Handle, state_dir: PathBuf) {
        if let Err(error) = self.follow(&handle, &state_dir.join(BOOKMARK)).await {
            tracing::warn!("the log is no longer published: {error}");
        }
    }

    async fn follow(&self, handle: &Handle, bookmark: &Path) -> Result<()> {
        let mut follower = handle.follow(files::read_json(bookmark).unwrap_or(0));
        while let Some(page) = follower.next_page().await? {
            let is_latest = follower.has_caught_up();
            for record in &page {
                let json = self.fit(record).or_fail("take a record")?;
                let mut headers = HeaderMap::new();
                if let Some(ticket) = &record.ticket_id {
                    headers
                        .insert(TRACE_HEADER, handle.shell().telemetry.traceparent(ticket, record.worker_id.as_ref()));
                }
                let sent = self.client.publish_with_headers(self.subjects.log(), headers, json.into());
                sent.await.or_fail("take a record")?;
                if let Event::OutputIssued { output } = &record.event {
                    self.publish_output(handle.shell(), *output.clone()).await?;
                }
            }
            // Without the bookmark, records are only published a second time.
            if let (Ok(()), Some(last)) = (self.client.flush().await, page.last()) {
                let _ = files::replace_json(bookmark, &last.seq);
            }
            if is_latest {
                let _ = tokio::time::timeout(GATHER_FOR, handle.ended()).await;
            }
        }
        Ok(())
    }

    fn fit(&self, record: &Record) -> serde_json::Result<Vec<u8>> {
        let json = record.to_json()?;
        if json.len() + HEADER_BYTES <= self.client.max_payload() {
            return Ok(json);
        }
        let mut fields: serde_json::Map<String, Value> = serde_json::from_slice(&json)?;
        fields.retain(|name, _| ESSENTIALS.contains(&name.as_str()));
        fields.insert("truncated".to_owned(), true.into());
        serde_json::to_vec(&fields)
    }
}
