//! Every backlog reader: any bytes give tickets that survive the log, or a problem that says why not.
#![no_main]

use std::{collections::BTreeSet, path::Path};

use woodward_backlog::{Context, read_text};
use woodward_proto::Ticket;

const NAMES: [&str; 4] = ["a.md", "a.json", "a.csv", ".planning/phases/01-a/01-02-PLAN.md"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for name in NAMES {
        let mut backlog = read_text(name, bytes, &Context { own_roles: &BTreeSet::new(), root: Path::new("/repo") });
        backlog.validate(&[]);
        assert!(!backlog.entries.is_empty() || !backlog.problems.is_empty());
        assert!(backlog.problems.iter().all(|problem| problem.line > 0 && problem.hint.is_some()));
        assert!(backlog.plan().order.len() <= backlog.entries.len());
        for entry in &backlog.entries {
            let stored = serde_json::to_vec(&entry.ticket).unwrap();
            assert_eq!(serde_json::from_slice::<Ticket>(&stored).unwrap(), entry.ticket);
        }
    }
});
