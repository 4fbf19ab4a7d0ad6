use woodward_proto::{
    Priority,
    Severity::{Error, Warning},
};

use crate::support::*;

const FULL: &str = "# Shop

Some words about the plan.

## SHOP-1: Add a cart

## SHOP-2: Add a café total
**Owner:** Frontend Engineer, UIDesigner
**Priority:** high
**Effort:** 1h 30m
**UI Touching:** yes
**Depends On:** SHOP-1
**Resources:** database
**Inputs:** docs/prices.md
**Workflow:** quick
**Tags:** cart, money
**File Paths:**
- src/cart.py (new)
- app/[...slug].ts
**Verify:** `make test`

Sum the lines.

**Acceptance Criteria:**
- [ ] An empty cart
  costs nothing
";

#[test]
fn every_field_is_read() {
    let backlog = read("a.md", FULL);
    assert_eq!(joined(backlog.entries.iter().map(|entry| entry.line)), "5 7");
    let all = clean("a.md", FULL);
    assert_eq!(shape(&all), "SHOP-1 <> [] SHOP-2 <SHOP-1> [src/cart.py app/[...slug].ts]");
    let ticket = &all[1];
    assert_eq!((&*ticket.title, &*ticket.description), ("Add a café total", "Sum the lines."));
    assert_eq!((ticket.role.as_str(), ticket.priority, ticket.effort_minutes), ("Frontend", Priority::P1, Some(90)));
    assert_eq!((ticket.touches_ui, ticket.done, ticket.workflow.as_deref()), (true, false, Some("quick")));
    assert_eq!(joined(&ticket.inputs), "docs/prices.md");
    assert_eq!(ticket.resources, ["database"]);
    assert_eq!(ticket.tags, ["cart", "money"]);
    assert_eq!(ticket.verify, ["make test"]);
    assert_eq!(ticket.criteria, ["An empty cart costs nothing"]);
}

#[test]
fn encodings_and_line_ends_change_nothing() {
    let marked = format!("\u{feff}{FULL}");
    let utf_16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect::<Vec<u8>>();
    let texts = [marked.clone(), FULL.replace('\n', "\r\n"), FULL.replace('\n', "\r"), FULL.replace(' ', "\u{a0}")];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf_16(u16::to_le_bytes), utf_16(u16::to_be_bytes)]) {
        assert_eq!(read("a.md", bytes), read("a.md", FULL));
    }
    assert_eq!(clean("a.md", &FULL.replace("## ", "\x1b[32m## ")), clean("a.md", FULL));
    let latin = read("a.md", FULL.chars().map(|c| c as u8).collect::<Vec<_>>());
    assert_problem(&latin, Error, 7, "UTF-8");
    assert_eq!(latin.entries, []);
    assert_problem(&read("a.md", &utf_16(u16::to_le_bytes)[2..]), Error, 1, "UTF-8");
}

#[test]
fn headings_come_in_many_styles() {
    for style in [
        "# @: Title",
        "#### @ — Title",
        "## @ - Title ##",
        "##@: Title",
        "## [@] Title",
        "## @ Title",
        "## **@**: Title",
        "## `@`: Title",
        "## 1. @: Title",
        "## Ticket @: Title",
        "**@: Title**",
        "@: Title\n========",
        "    ## @: Title",
    ] {
        let [one, two, three] = ["A-1", "A-2", "A-3"].map(|id| style.replace('@', id));
        let all = clean("a.md", &format!("{one}\n\n{two}\nDepends on: A-1\n\n{three}\n"));
        assert_eq!(shape(&all), "A-1 <> [] A-2 <A-1> [] A-3 <> []", "{style}");
        assert!(all.iter().all(|ticket| ticket.title == "Title"), "{style}");
    }
}

#[test]
fn dependencies_come_in_many_styles() {
    for style in [
        "**Depends On**: A-1, A-2",
        "DEPENDS ON :  a-1 ;a-2",
        "- depends_on: [A-1, A-2]",
        "**Blocked by:** `A-1` and `A-2`.",
        "Depends on A-1 and A-2",
        "Dependencies: A-1 (the API, mostly), [A-2](#a-2)",
        "**Dependencies:**\n\n* A-1\n* A-2 - for its table",
        "**Dependencies:**\n- A-1\n  - A-2 (through it)",
        "### Dependencies\n1. A-1\n2. A-2",
        "Depends on: A-1,\n  A-2",
        "| Depends on | A-1, A-2 |",
        "| Field | Value |\n|---|---|\n| Depends on | A-1<br>A-2 |",
        "| Owner | Depends on |\n|---|---|\n| QA | A-1, A-2 |",
        "Depends on: A-1\n\n- A-2",
        "**Owner:** QA | **Depends On:** A-1 A-2",
        "Some prose first.\n\nDepends on: A-1\nDepends on: A-2",
    ] {
        let all = clean("a.md", &format!("## A-1: a\n## A-2: b\n## A-3: c\n{style}\n"));
        assert_eq!(joined(&all[2].depends_on), "A-1 A-2", "{style}");
    }
}

#[test]
fn paths_come_in_many_styles() {
    for style in [
        "Files: src/a.py, src/b_c.py",
        "Files: src/a.py src/b_c.py",
        "> Files:\n> - src/a.py\n> - src/b_c.py",
        "**Files:**\n| Change | File |\n|---|---|\n| new | src/a.py |\n| edit | `src/b_c.py` |",
        "Files: `src\\a.py`; `.\\src\\b_c.py`",
        "**File Paths:**\n• `src/a.py` (new)\n• src/b\\_c.py — the rest",
        "**Files:**\n- Create: `src/a.py`\n- Modify: `src/b_c.py:10-20`",
        "### Files\n```\nsrc/a.py\nsrc/b_c.py\n```",
        "Files: [a.py](../src/a.py), [src/b_c.py](https://example.com/x)",
        "Files: /repo/src/a.py, ./src//b_c.py",
    ] {
        assert_eq!(shape(&clean("a.md", &format!("## A-1: a\n{style}\n"))), "A-1 <> [src/a.py src/b_c.py]", "{style}");
    }
}

#[test]
fn front_matter_makes_a_ticket() {
    let text = "---\nid: A-1\ntitle: Cart\nfiles:\n  - a.py\nstatus: done\n---\n\n# Notes\nText.\n";
    let all = clean("a.md", text);
    assert_eq!((shape(&all).as_str(), &*all[0].title, all[0].done), ("A-1 <> [a.py]", "Cart", true));
}

#[test]
fn examples_are_not_tickets() {
    let text = "```\n## X-1: example\n```\n<!--\n## X-2: old\n-->\n## A-1: a\n~~~md\n## X-3: x\nFiles: x.py\n~~~\n";
    let all = clean("a.md", text);
    assert_eq!(shape(&all), "A-1 <> []");
    assert!(all[0].description.contains("## X-3: x"));
}

#[test]
fn a_block_of_commands_is_one_script() {
    let all = clean("a.md", "## A-1: a\n**Verify:**\n```sh\n$ cd web\n$ npm test\n```\n");
    assert_eq!(all[0].verify, ["set -e\ncd web\nnpm test"]);
}

#[test]
fn whatever_is_not_taken_is_named() {
    for (text, severity, line, words) in [
        ("**Depnds On:** A-1", Warning, 3, "is read as \"Depends On\""),
        ("Depends on: A-1 to A-9", Error, 3, "cannot tell"),
        ("Depends on: the login work", Error, 3, "cannot tell"),
        ("Start this after A-1 lands.", Warning, 2, "seems to wait for A-1"),
        ("Files: ../x.py", Warning, 3, "outside the repository"),
        ("Files: .git/config", Warning, 3, "inside .git"),
        ("Files: a.py b.py Makefile", Warning, 3, "\"Makefile\" is read as a note"),
        ("Files: a.py (and src/b.py)", Warning, 3, "src/b.py"),
        ("**Depends On (hard):** A-1", Warning, 3, "is read as \"Depends On\""),
        ("**Key files:** a.py", Warning, 3, "not read as a field"),
        ("### Prerequisite tickets\n\n- A-1", Warning, 3, "not read as a field"),
        ("| File | Why |\n|-|-|\n| a.py | x |", Warning, 3, "read only as text"),
        ("| ID | Title |\n|-|-|\n| A-3 | c |", Warning, 5, "A-3 looks like a ticket"),
        ("A-3: Checkout", Warning, 3, "A-3 looks like a ticket"),
        ("> ## A-3: Checkout", Warning, 3, "A-3 looks like a ticket"),
        ("Owner: Wizard", Warning, 3, "unknown Owner"),
        ("Priority: soon", Warning, 3, "unknown Priority"),
        ("Status: Doen", Warning, 3, "unknown Status"),
        ("## Checkout\nFiles: a.py", Error, 3, "no ticket id"),
        ("## Notes\n## Checkout (A-3)", Warning, 4, "not read as a ticket"),
        ("### A-3 Checkout", Warning, 3, "A-3 is read as a part"),
        ("**A-3: Checkout**\nFiles: a.py", Warning, 3, "A-3 is read as a part"),
        ("- [ ] A-3: Checkout", Warning, 3, "read as a criterion"),
        ("## Later\n- [ ] Checkout", Warning, 4, "outside any ticket"),
        ("## MVP: first steps\n- [ ] Checkout", Warning, 3, "read as one ticket"),
    ] {
        assert_problem(&read("a.md", format!("## A-1: a\n## A-2: b\n{text}\n")), severity, line, words);
    }
    assert_problem(&read("a.md", "Only prose.\n"), Error, 1, "no tickets");
}

#[test]
fn a_ticket_with_an_open_fence_or_comment_is_held_back() {
    for text in [
        "```\nDepends on: A-1",
        "<!--\nDepends on: A-1",
        "```\nx\n## A-3: c\n```\ny\n```",
        "```\n## A-3: c\n```sh\ny\n```",
    ] {
        let backlog = read("a.md", format!("## A-1: a\n## A-2: b\n{text}\n"));
        assert_problem(&backlog, Error, 3, "close");
        assert_eq!(unaffected(&backlog), "A-1", "{text}");
    }
}
