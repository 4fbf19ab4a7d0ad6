//! The log's account of the settings: each change, whether it came between two runs, by an edit or by `reload`.

use std::collections::{BTreeMap, BTreeSet};

use woodward_proto::{Event, RuleChange};

use crate::{Engine, engine::Answer};

impl Engine {
    pub(crate) fn log_rules(&mut self) {
        if self.state.rules.in_force.is_empty() && !self.policy.rules.is_empty() {
            self.log_project(Event::RulesRecorded { rules: self.policy.rules.clone() });
        }
        for change in changes(&self.state.rules.in_force, &self.policy.rules) {
            self.log_project(Event::RuleChanged(change));
        }
    }

    /// The answer also names the edits that applied at once, since the person may not know that they did.
    pub(crate) fn reload(&mut self) -> Answer {
        self.log_rules();
        let mut lines: Vec<_> = self.state.rules.recent.values().map(RuleChange::to_string).collect();
        self.log_project(Event::RulesReloaded);
        if lines.is_empty() {
            lines.push("nothing has changed".to_owned());
        }
        if self.host.is_none() {
            lines.push("no coordinator is running; the next one reads the settings as it starts".to_owned());
        }
        Ok(lines.join("\n"))
    }
}

fn changes(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> Vec<RuleChange> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let change =
        |name: &String| RuleChange { setting: name.clone(), from: old.get(name).cloned(), to: new.get(name).cloned() };
    names.into_iter().map(change).filter(|change| change.from != change.to).collect()
}
