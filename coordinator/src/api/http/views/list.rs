//! Bounds the lists in a reply.

use serde::Serialize;

/// The start of a list that may be long.
#[derive(Serialize)]
pub(super) struct CappedList<T> {
    pub total: usize,
    pub items: Vec<T>,
}

impl<T> CappedList<T> {
    pub fn first<Source>(limit: usize, all: Vec<Source>, item: impl FnMut(Source) -> T) -> Self {
        Self { total: all.len(), items: all.into_iter().take(limit).map(item).collect() }
    }
}
