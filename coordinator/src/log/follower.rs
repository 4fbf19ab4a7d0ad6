//! Follows the log: gives every committed record, in order.

use std::sync::Arc;

use tokio::sync::broadcast::{self, error::TryRecvError};
use woodward_proto::{Record, Seq};

use super::{feed::MAX_PAGE, history::History};
use crate::error::Result;

/// A follower reads from the store what it has missed, so a slow follower loses nothing and holds nobody up.
pub struct Follower {
    history: History,
    feed: broadcast::Receiver<Arc<[Record]>>,
    passed: Seq,
}

impl Follower {
    pub(crate) fn new(history: History, after: Seq) -> Self {
        Self { feed: history.subscribe(), passed: after.min(history.last_seq()), history }
    }

    pub(crate) fn has_caught_up(&self) -> bool {
        self.passed >= self.history.last_seq()
    }

    /// Waits for at least one record. None means that the coordinator has ended, and that there are no more.
    pub async fn next_page(&mut self) -> Result<Option<Vec<Record>>> {
        if !self.history.grows_beyond(self.passed).await {
            return Ok(None);
        }
        let mut page = take_following(&mut self.feed, self.passed);
        if page.is_empty() {
            page = self.history.page(self.passed, None, MAX_PAGE).await?;
        }
        let Some(last) = page.last() else { return Ok(None) };
        self.passed = last.seq;
        Ok(Some(page))
    }
}

/// Takes the records that follow `passed` without a gap.
fn take_following(feed: &mut broadcast::Receiver<Arc<[Record]>>, passed: Seq) -> Vec<Record> {
    let mut page: Vec<Record> = Vec::new();
    while page.len() < MAX_PAGE {
        let next = page.last().map_or(passed, |record| record.seq) + 1;
        match feed.try_recv() {
            Ok(group) if group.first().is_some_and(|first| first.seq > next) => break,
            Ok(group) => page.extend(group.iter().skip_while(|record| record.seq < next).cloned()),
            Err(TryRecvError::Lagged(_)) => {}
            Err(TryRecvError::Empty | TryRecvError::Closed) => break,
        }
    }
    page
}

#[cfg(test)]
mod tests {
    use std::ops::RangeInclusive;

    use tokio::sync::watch;
    use woodward_proto::{Event, Timestamp};
    use woodward_store::Store;

    use super::*;
    use crate::log::feed::{Feed, GROUPS_KEPT};

    #[tokio::test]
    async fn each_record_comes_once_however_far_a_follower_falls_behind() {
        let dir = tempfile::tempdir().unwrap();
        let (mut store, committed, feed) = (Store::open(dir.path()).unwrap().0, watch::Sender::new(0), Feed::new());
        let mut follower = Follower::new(History::new(store.reader(), committed.subscribe(), feed.clone()), 0);
        let record = |seq| Record {
            seq,
            time: Timestamp::UNIX_EPOCH,
            ticket_id: None,
            worker_id: None,
            receipt: None,
            event: Event::Paused,
        };
        let mut commit = |seqs: RangeInclusive<Seq>| {
            let group: Vec<_> = seqs.map(record).collect();
            store.append(&group).unwrap();
            feed.offer(group);
            committed.send_replace(store.last_seq());
            store.last_seq()
        };
        let (mut last, mut seen) = (0, Vec::new());
        for sizes in [vec![2, 1], vec![1; GROUPS_KEPT + 5], vec![3], vec![1, MAX_PAGE as Seq + 1, 1], vec![4]] {
            for size in sizes {
                last = commit(last + 1..=last + size);
            }
            while !follower.has_caught_up() {
                seen.extend(follower.next_page().await.unwrap().unwrap().iter().map(|record| record.seq));
            }
        }
        assert_eq!(seen, Vec::from_iter(1..=last));
    }
}
