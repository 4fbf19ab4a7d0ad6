//! The repair of a done ticket's memory entry.

use woodward_proto::Event;

use crate::state::sparse::sparse;

sparse! {
    struct Repair {
        is_open: bool,
        count: u32,
    }
}

impl Repair {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::RepairOpened => (self.is_open, self.count) = (true, self.count + 1),
            Event::RepairClosed { .. } => self.is_open = false,
            _ => {}
        }
    }
}
