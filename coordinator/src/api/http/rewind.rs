//! Past states for the slider, which asks for many in a row. Each replay starts from a checkpoint near its end.

use std::collections::BTreeMap;

use woodward_core::State;
use woodward_proto::{Record, Seq};

/// A state is as large as the backlog, so few are kept.
const MAX_CHECKPOINTS: usize = 12;
const FIRST_STRIDE: Seq = 512;

pub(super) struct Checkpoints {
    stride: Seq,
    states: BTreeMap<Seq, State>,
}

impl Default for Checkpoints {
    fn default() -> Self {
        Self { stride: FIRST_STRIDE, states: BTreeMap::new() }
    }
}

impl Checkpoints {
    /// Gives the latest known state that has not yet applied the record `seq`.
    pub fn before(&self, seq: Seq) -> State {
        self.states.range(..seq).next_back().map(|(_, state)| state.clone()).unwrap_or_default()
    }

    pub fn apply(&mut self, state: &mut State, record: &Record) {
        state.apply(record);
        if record.seq.is_multiple_of(self.stride) {
            self.states.entry(record.seq).or_insert_with(|| state.clone());
        }
        if self.states.len() > MAX_CHECKPOINTS {
            self.stride *= 2;
            self.states.retain(|seq, _| seq.is_multiple_of(self.stride));
        }
    }
}
