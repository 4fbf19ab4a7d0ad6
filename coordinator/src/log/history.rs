//! Reads committed records, without troubling the driver.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{broadcast, watch},
    time::{Instant, timeout_at},
};
use woodward_core::{Engine, State};
use woodward_proto::{Board, Policy, Record, Seq, TicketId, Timestamp};
use woodward_store::LogReader;

use super::feed::{Feed, MAX_PAGE};
use crate::{
    error::{Error, Result},
    util::blocking,
};

#[derive(Clone)]
pub(crate) struct History {
    reader: LogReader,
    /// The last committed record. The channel closes when the log's writer is gone.
    committed: watch::Receiver<Seq>,
    feed: Feed,
}

impl History {
    pub fn new(reader: LogReader, committed: watch::Receiver<Seq>, feed: Feed) -> Self {
        Self { reader, committed, feed }
    }

    pub fn subscribe(&self) -> broadcast::Receiver<Arc<[Record]>> {
        self.feed.subscribe()
    }

    pub fn last_seq(&self) -> Seq {
        *self.committed.borrow()
    }

    /// Waits until the log goes beyond `seq`. False means that the writer is gone, so the log never will.
    pub async fn grows_beyond(&self, seq: Seq) -> bool {
        self.committed.clone().wait_for(|last| *last > seq).await.is_ok()
    }

    /// Gives the records after `seq`, as far as they can be read. The iterator blocks.
    pub fn after(&self, seq: Seq) -> impl Iterator<Item = Record> + use<> {
        self.reader.after(seq).map_while(|record| record.ok())
    }

    /// Gives the ticket's records, as far as they can be read. The iterator blocks.
    pub fn of_ticket(&self, ticket: &TicketId) -> impl Iterator<Item = Record> + use<> {
        self.reader.of_ticket(ticket, 0).map_while(|record| record.ok())
    }

    pub async fn page(&self, after: Seq, ticket: Option<TicketId>, limit: usize) -> Result<Vec<Record>> {
        let reader = self.reader.clone();
        blocking(move || {
            let records = ticket.map_or_else(|| reader.after(after), |ticket| reader.of_ticket(&ticket, after));
            records.take(limit.min(MAX_PAGE)).map(|record| Ok(record?)).collect()
        })
        .await
    }

    /// Does as [`Self::page`], but the page is empty only once the time is up or the writer is gone.
    pub async fn wait_for_page(
        &self,
        after: Seq,
        ticket: Option<TicketId>,
        limit: usize,
        patience: Duration,
    ) -> Result<Vec<Record>> {
        let deadline = Instant::now() + patience;
        loop {
            let seen = self.last_seq();
            let page = self.page(after, ticket.clone(), limit).await?;
            if !page.is_empty() || !matches!(timeout_at(deadline, self.grows_beyond(seen)).await, Ok(true)) {
                return Ok(page);
            }
        }
    }

    /// Gives the board as it was after the record `seq`.
    pub async fn board_at(&self, seq: Seq, policy: Policy) -> Result<Board> {
        let reader = self.reader.clone();
        blocking(move || {
            let last = reader.last_seq();
            if seq > last {
                return Err(Error::usage(format!("there is no record {seq}: the log ends at {last}"))
                    .with_hint("`woodward log` shows the number of each record"));
            }
            let (mut state, mut time) = (State::default(), Timestamp::UNIX_EPOCH);
            for (_, record) in (0..seq).zip(reader.after(0)) {
                let record = record?;
                state.apply(&record);
                time = record.time;
            }
            Ok(Engine::new(state, policy).board(time))
        })
        .await
    }
}
