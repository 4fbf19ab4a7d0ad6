//! Holds an agent to its share of the budget. The meter asks no coordinator, since there may be none.

use std::cell::Cell;

use woodward_proto::{AgentEvent, Briefing, Price, Share, Usage};

#[derive(Default)]
pub(crate) struct Meter {
    share: Share,
    price: Option<Price>,
    spent: Cell<Usage>,
    must_stop: Cell<bool>,
}

impl Meter {
    pub fn new(briefing: &Briefing) -> Self {
        Self { share: briefing.share, price: briefing.price, ..Self::default() }
    }

    /// Counts what an event says was spent since the one before.
    pub fn add(&self, event: &AgentEvent) {
        let Some(usage) = event.usage.filter(|usage| *usage != Usage::default()) else { return };
        let mut spent = self.spent.get();
        // An agent whose report uses up its share is about to exit, and may do so unless it spends again.
        let may_leave = event.payload.is_final() && !self.share.is_used_up(spent);
        spent += usage.priced(self.price);
        self.spent.set(spent);
        self.must_stop.set(self.must_stop() || (self.share.is_used_up(spent) && !may_leave));
    }

    /// Takes the running total that the agent's program gives.
    pub fn read(&self, total: Usage) {
        self.must_stop.set(self.must_stop() || self.share.is_used_up(total.priced(self.price)));
    }

    pub fn must_stop(&self) -> bool {
        self.must_stop.get()
    }

    pub fn has_counted_events(&self) -> bool {
        self.spent.get() != Usage::default()
    }
}
