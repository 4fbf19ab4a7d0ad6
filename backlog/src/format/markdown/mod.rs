//! Markdown: tickets under headings or, in a file with none, a checklist.

mod body;
mod checklist;
mod grid;
mod heading;
mod label;
mod line;
mod outline;

use self::{
    heading::Heading,
    line::{Kind, Line},
    outline::Outline,
};
use crate::{
    draft::{Draft, Form},
    field::Field,
    reader::{Origin, Reader},
    value::{Standing, is_keyed_id},
};

pub(super) fn read(text: &str, reader: &mut Reader) {
    let lines = line::lines(text, reader);
    let outline = Outline::of(&lines);
    if outline.tickets.is_empty() && reader.origin == Origin::Aside {
        return;
    }
    for line in &lines {
        if let Some(id) = leading_id(line) {
            reader.note_lookalike(id, line.number);
        }
    }
    if outline.tickets.is_empty() && checklist::first_item(&lines).is_some() {
        return checklist::read(&lines, reader);
    }
    outline.report_suspects(reader);
    for line in outline.rest.into_iter().filter_map(|section| checklist::first_item(&lines[section])) {
        let hint = "move the checklist to a file of its own, or give each item a heading with an id";
        reader.warn(line, "this checklist is outside any ticket, so it is not read", hint);
    }
    for span in outline.tickets {
        let mut draft = ticket(&span.heading, span.line, &lines[span.body.clone()], reader);
        if lines[span.body.start.saturating_sub(1)..span.body.end].iter().any(|line| line.is_broken) {
            draft.mark_faulty();
        }
        if !span.heading.is_sure() && span.has_no_fields && checklist::first_item(&lines[span.body]).is_some() {
            let message = "this heading is read as one ticket, and the checklist under it as its acceptance criteria";
            reader.warn(span.line, message, "if each item is a ticket, take the id and the colon out of the heading");
        }
        draft.finish(reader);
    }
}

/// The id that a line of text or a table's row begins with, as if to define a ticket.
fn leading_id(line: &Line) -> Option<String> {
    match line.kind {
        Kind::Row => Heading::parse(grid::cells(line).next()?).id.filter(|id| is_keyed_id(id)),
        Kind::Text => {
            let heading = Heading::parse(line.text.trim_start_matches(['>', '#', ' ']));
            heading.is_sure().then_some(heading.id)?
        }
        _ => None,
    }
}

fn ticket(heading: &Heading, line: usize, lines: &[Line], reader: &mut Reader) -> Draft {
    let mut draft = Draft::new(line);
    draft.put(Field::Id, heading.id.as_deref().unwrap_or(""), Form::Item, line);
    draft.put(Field::Title, &heading.title, Form::Item, line);
    match heading.standing {
        Some(Standing::Done) => draft.put(Field::Status, "done", Form::Item, line),
        Some(Standing::Shelved) => draft.put(Field::Status, "cancelled", Form::Item, line),
        Some(Standing::Open) | None => {}
    }
    body::read(lines, &mut draft, reader);
    draft
}
