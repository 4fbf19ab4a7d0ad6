//! The settings, as far as the log tells of them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use woodward_proto::{Event, Record, RuleChange, Timestamp};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Rules {
    pub in_force: BTreeMap<String, String>,
    /// The latest change to each setting since the last start or `reload`.
    pub recent: BTreeMap<String, RuleChange>,
    pub reloaded_at: Option<Timestamp>,
}

impl Rules {
    pub(super) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::RulesRecorded { rules } => self.in_force = rules.clone(),
            Event::RuleChanged(change @ RuleChange { setting, to, .. }) => {
                self.in_force.remove(setting);
                self.in_force.extend(to.clone().map(|value| (setting.clone(), value)));
                self.recent.insert(setting.clone(), change.clone());
            }
            Event::CoordinatorStarted { .. } => self.recent.clear(),
            Event::RulesReloaded => (self.recent, self.reloaded_at) = (BTreeMap::new(), Some(record.time)),
            _ => {}
        }
    }
}
