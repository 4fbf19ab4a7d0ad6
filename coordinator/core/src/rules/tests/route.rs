//! The labels of `release`: who may move a ticket between any two, and who owns it under any set of them.

use std::collections::BTreeSet;

use woodward_proto::{Role, Size, StateName};

use crate::Route;

const LABELS: [&str; 8] = [
    "PR-Ready",
    "Testing",
    "Tests-Passed",
    "Tests-Failed",
    "On-Staging",
    "Staging-Verified",
    "Human-Verified",
    "In-Production",
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    Staged,
    Direct,
    Promoted,
}
use Way::{Direct, Promoted, Staged};

const ALL: &[Way] = &[Staged, Direct, Promoted];

/// From, to, by whom, and on which ways. Every other pair is blocked.
const MOVES: [(Option<&str>, &str, &str, &[Way]); 14] = [
    (None, "PR-Ready", "Builder", ALL),
    (Some("PR-Ready"), "Testing", "Tester", ALL),
    (Some("Testing"), "Tests-Passed", "Tester", ALL),
    (Some("Testing"), "Tests-Failed", "Tester", ALL),
    (Some("Tests-Failed"), "PR-Ready", "Builder", ALL),
    (Some("Tests-Passed"), "On-Staging", "Admin", &[Staged]),
    (Some("Tests-Passed"), "Human-Verified", "human", &[Direct]),
    (Some("Tests-Passed"), "In-Production", "Admin", &[Promoted]),
    (Some("Tests-Passed"), "Tests-Failed", "human", ALL),
    (Some("On-Staging"), "Staging-Verified", "Tester", &[Staged]),
    (Some("On-Staging"), "Tests-Failed", "Tester", &[Staged]),
    (Some("Staging-Verified"), "Human-Verified", "human", &[Staged]),
    (Some("Staging-Verified"), "Tests-Failed", "human", &[Staged]),
    (Some("Human-Verified"), "In-Production", "Admin", &[Staged, Direct]),
];

/// Every size, with and without `auto_promote`.
fn on_every_route(check: impl Fn(Route, Way)) {
    let (workflow, role) = (woodward_config::built_in_workflow("release").unwrap(), Role::default());
    let names: BTreeSet<_> = workflow.labels.order.iter().map(StateName::as_str).collect();
    assert_eq!(names, BTreeSet::from(LABELS));
    for (_, size) in Size::NAMES {
        for (switches, small) in [(BTreeSet::new(), Direct), (BTreeSet::from(["auto_promote".to_owned()]), Promoted)] {
            let route = Route { workflow: &workflow, role: &role, size, switches: &switches };
            check(route, if size >= Size::L { Staged } else { small });
        }
    }
}

#[test]
fn every_pair_of_labels_has_its_mover_or_is_blocked() {
    on_every_route(|route, way| {
        for from in LABELS.map(Some).into_iter().chain([None]) {
            for to in LABELS {
                let row = MOVES.iter().find(|row| (row.0, row.1) == (from, to) && row.3.contains(&way));
                let mover = route.mover(from.map(StateName::from).as_ref(), &to.into()).map(|actor| actor.to_string());
                assert_eq!(mover.as_deref(), row.map(|row| row.2), "{from:?} to {to}, {} {way:?}", route.size);
            }
        }
    });
}

#[test]
fn every_subset_of_labels_has_its_owner() {
    on_every_route(|route, way| {
        // The first of these that an issue has decides.
        let owners = [
            ("In-Production", None),
            ("Human-Verified", Some("Admin")),
            ("Staging-Verified", Some("human")),
            ("Tests-Passed", Some(if way == Direct { "human" } else { "Admin" })),
            ("On-Staging", Some("Tester")),
            ("PR-Ready", Some("Tester")),
            ("Testing", Some("Tester")),
            ("Tests-Failed", Some("Builder")),
        ];
        for (subset, is_briefed) in (0..1 << LABELS.len()).flat_map(|subset| [(subset, true), (subset, false)]) {
            let labels = LABELS.iter().enumerate().filter(|(bit, _)| subset >> bit & 1 == 1);
            let labels: Vec<StateName> = labels.map(|(_, label)| (*label).into()).collect();
            let unlabelled = Some(if is_briefed { "Builder" } else { "PM" });
            let expected =
                owners.iter().find(|(label, _)| labels.contains(&(*label).into())).map_or(unlabelled, |row| row.1);
            let owner = route.owner(&labels, is_briefed).map(|actor| actor.to_string());
            assert_eq!(owner.as_deref(), expected, "{labels:?}, {} {way:?}", route.size);
        }
    });
}
