//! A queue of tickets from which any can be taken out.

use std::collections::{BTreeSet, HashMap};

use woodward_proto::TicketId;

#[derive(Debug)]
pub(super) struct KeyedQueue<Key> {
    order: BTreeSet<(Key, TicketId)>,
    keys: HashMap<TicketId, Key>,
}

impl<Key> Default for KeyedQueue<Key> {
    fn default() -> Self {
        Self { order: BTreeSet::new(), keys: HashMap::new() }
    }
}

impl<Key: Ord + Copy> KeyedQueue<Key> {
    pub fn insert(&mut self, key: Key, id: &TicketId) {
        self.remove(id);
        self.keys.insert(id.clone(), key);
        self.order.insert((key, id.clone()));
    }

    pub fn remove(&mut self, id: &TicketId) {
        if let Some(key) = self.keys.remove(id) {
            self.order.remove(&(key, id.clone()));
        }
    }

    pub fn contains(&self, id: &TicketId) -> bool {
        self.keys.contains_key(id)
    }

    pub fn first(&self) -> Option<&(Key, TicketId)> {
        self.order.first()
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Key, TicketId)> {
        self.order.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }
}
