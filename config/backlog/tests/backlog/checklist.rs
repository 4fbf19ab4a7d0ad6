use woodward_proto::Severity::{Error, Warning};

use crate::support::*;

#[test]
fn each_outer_item_is_a_ticket() {
    let text = "# To do\n- [x] A-1: Cart\n* [ ] A-2: Total\n  Depends on: A-1\n  Files: a.py\n  - [ ] Rounds down\n";
    let all = clean("TODO.md", text);
    assert_eq!(shape(&all), "A-1 <> [] A-2 <A-1> [a.py]");
    assert_eq!((all[0].done, all[1].done, &*all[1].title), (true, false, "Total"));
    assert_eq!(all[1].criteria, ["Rounds down"]);
}

#[test]
fn a_derived_id_survives_reordering_and_ticking() {
    let before = clean("TODO.md", "- [ ] Fix: the login\n- [ ] Add a cart\n");
    let after = clean("TODO.md", "- [ ] New\n- [x] Add a `cart`.\n- [ ] Fix: the login\n");
    assert_eq!((&before[0].id, &before[1].id), (&after[2].id, &after[1].id));
    assert_eq!(before[0].title, "Fix: the login");
    assert_problem(&read("TODO.md", "- [ ] Same\n- [ ] Same\n"), Error, 2, "duplicate id");
}

#[test]
fn stray_lines_are_named() {
    let backlog = read("TODO.md", "- [ ] A-1: a\n- plain\n- [ ] A-2: b (after A-1)\n- [ ] A-3: c\nDepends on: A-1\n");
    assert_problem(&backlog, Warning, 2, "no checkbox");
    assert_problem(&backlog, Warning, 3, "seems to wait for A-1");
    assert_problem(&backlog, Error, 5, "belongs to no item");
    assert_eq!(unaffected(&backlog), "A-1 A-2");
}

#[test]
fn an_empty_checkbox_overrules_a_tick() {
    for (text, is_done, title) in [
        ("- [ ] Mark with ✅", false, "Mark with ✅"),
        ("- [ ] ✓ marks are green", false, "✓ marks are green"),
        ("- [ ] A-1: Mark with ✅", false, "Mark with ✅"),
        ("- [x] A-1: Cart ✅", true, "Cart"),
        ("## A-1: Cart ✅", true, "Cart"),
    ] {
        let ticket = &clean("TODO.md", text)[0];
        assert_eq!((ticket.done, &*ticket.title), (is_done, title), "{text}");
    }
}
