//! Tickets and dependencies that stand only in prose. They get a warning once all the ids are known.

use std::collections::HashSet;

use woodward_proto::{Problem, id_like_words};

use crate::{
    Backlog, Entry,
    field::squash,
    value::{is_keyed_id, loose_id, series},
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

/// A line that begins with an id, as a ticket does.
pub(crate) struct Lookalike {
    pub id: String,
    pub file: String,
    pub line: usize,
}

/// A warning for each id that fits among the backlog's own, but is neither a ticket nor a dependency.
pub(crate) fn unread_tickets(backlog: &Backlog, lookalikes: Vec<Lookalike>) -> Vec<Problem> {
    let tickets = || backlog.entries.iter().map(|entry| &entry.ticket);
    let own: HashSet<String> = tickets().filter_map(|ticket| series(ticket.id.as_str())).collect();
    let named = tickets().flat_map(|ticket| ticket.depends_on.iter().chain([&ticket.id])).chain(&backlog.shelved);
    let mut seen: HashSet<String> = named.map(loose_id).collect();
    let reported: HashSet<_> = backlog.problems.iter().map(|problem| (&problem.file, problem.line)).collect();
    let is_unread = |Lookalike { id, file, line }: &Lookalike| {
        series(id).is_some_and(|series| own.contains(&series))
            && seen.insert(id.to_lowercase())
            && !reported.contains(&(file, *line))
    };
    let warning = |Lookalike { id, file, line }| {
        Problem::warning(file, line, format!("{id} looks like a ticket, but is not read as one"))
            .with_hint("if it is one, write it in the same way as the others")
    };
    lookalikes.into_iter().filter(is_unread).map(warning).collect()
}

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
