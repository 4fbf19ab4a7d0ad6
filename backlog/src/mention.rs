//! Dependencies that a ticket states only in words, as in "start this after SHOP-1".

use std::collections::HashSet;

use woodward_proto::{Problem, id_like_words};

use crate::{
    Entry,
    field::squash,
    value::{is_keyed_id, loose_id},
};

/// Words that make a dependency of the id just behind them.
const LEADS: [&str; 10] = [
    "depends",
    "dependent",
    "blocked",
    "requires",
    "needs",
    "after",
    "waits",
    "prerequisite",
    "prerequisites",
    "prereq",
];
const FILLERS: [&str; 7] = ["", "on", "upon", "by", "for", "and", "ticket"];

/// A warning for each open ticket whose text says that it waits for another, while its fields do not.
pub(crate) fn unlisted_dependencies(entries: &[Entry]) -> Vec<Problem> {
    let open = || entries.iter().filter(|entry| !entry.ticket.done);
    let ids: HashSet<String> = open().map(|entry| loose_id(&entry.ticket.id)).collect();
    let mut problems = Vec::new();
    for Entry { ticket, file, line } in open() {
        let mut listed: HashSet<String> = ticket.depends_on.iter().chain([&ticket.id]).map(loose_id).collect();
        let mut is_in_code = false;
        let prose = ticket.description.lines().filter(|line| {
            is_in_code ^= line.trim_start().starts_with("```") || line.trim_start().starts_with("~~~");
            !is_in_code
        });
        for id in awaited(ticket.title.lines()).into_iter().chain(awaited(prose)) {
            if ids.contains(&id.to_lowercase()) && listed.insert(id.to_lowercase()) {
                let message = format!("{} seems to wait for {id}, but does not list it as a dependency", ticket.id);
                problems.push(Problem::warning(file, *line, message).with_hint(format!("add `Depends On: {id}`")));
            }
        }
    }
    problems
}

fn awaited<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let (mut found, mut is_led) = (Vec::new(), false);
    for word in lines.flat_map(str::split_whitespace) {
        match id_like_words(word).find(|word| is_keyed_id(word)) {
            Some(id) => found.extend(is_led.then_some(id)),
            None => {
                let word = squash(word);
                is_led = LEADS.contains(&word.as_str()) || is_led && FILLERS.contains(&word.as_str());
            }
        }
    }
    found
}
