//! One test for each event, violation and health check of the protocol, as `docs/protocol.md` lists them.

mod agent_events;
mod budgets;
mod contraband;
mod found;
mod health;
mod labels;
mod limits;
mod pools;
mod questions;
mod scene;
mod scheduling;
mod strategy;
mod undone;
mod violations;

#[test]
fn the_manual_names_a_test_for_each_rule() {
    let manual = include_str!("../../../../../docs/protocol.md");
    let sources = [
        include_str!("agent_events.rs"),
        include_str!("health.rs"),
        include_str!("pools.rs"),
        include_str!("questions.rs"),
        include_str!("strategy.rs"),
        include_str!("violations.rs"),
    ];
    let rows = manual.lines().filter(|line| line.starts_with("| `"));
    let tests: Vec<_> = rows.filter_map(|row| row.strip_suffix("` |")?.rsplit('`').next()).collect();
    assert_eq!(tests.len(), 27 + 9 + 5);
    for test in tests {
        assert!(sources.iter().any(|source| source.contains(&format!("fn {test}()"))), "no test is called {test}");
    }
}
