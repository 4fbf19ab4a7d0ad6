//! Markdown tables with their names along the top. A table with a name and a value in each row is read as labels.

use super::line::{LineKind, MarkdownLine};
use crate::{
    collector::{Collector, Origin},
    draft::TicketDraft,
    field::{Field, squash},
    spelling::check_unread,
    value::{Form, bare, is_id, is_keyed_id, is_path_like, unwrapped, without_links},
};

pub(super) fn cells<'a>(line: &'a MarkdownLine) -> impl Iterator<Item = &'a str> {
    line.text.trim().strip_prefix('|').into_iter().flat_map(|row| row.split_terminator('|')).map(str::trim)
}

pub(super) fn mark_rows(lines: &mut [MarkdownLine]) {
    let is_row = |line: &MarkdownLine| line.kind == LineKind::Text && cells(line).next().is_some();
    for table in lines.chunk_by_mut(|one, other| is_row(one) && is_row(other)) {
        let [header, rule, rows @ ..] = &*table else { continue };
        let names_a_field = |line: &MarkdownLine| cells(line).next().and_then(Field::named).is_some();
        let has_value =
            cells(header).skip(1).any(|cell| cell.split([' ', ',']).any(|w| is_keyed_id(w) || is_path_like(w)));
        let is_labels = cells(header).count() == 2 && (rows.is_empty() || has_value || rows.iter().any(names_a_field));
        if !is_labels && rule.text.chars().all(|c| "|-: \t".contains(c)) {
            table.iter_mut().for_each(|line| line.kind = LineKind::Row);
        }
    }
}

/// Takes the values of the `open` field from a table under its label, or the fields of a table with one row.
pub(super) fn read(table: &[MarkdownLine], open: Option<Field>, draft: &mut TicketDraft, collector: &mut Collector) {
    table.iter().for_each(|line| draft.describe(&line.text));
    let [header, _, rows @ ..] = table else { return };
    let fields: Vec<_> = cells(header).map(Field::named).collect();
    if let Some(field) = open {
        let column = fields.iter().position(|named| *named == open).unwrap_or(0);
        rows.iter().for_each(|row| draft.put(field, cells(row).nth(column).unwrap_or(""), Form::Typed, row.number));
    } else if let ([row], true) = (rows, fields.iter().flatten().count() > 1 && !fields.contains(&Some(Field::Id))) {
        for (field, cell) in fields.iter().zip(cells(row)).filter_map(|(field, cell)| Some(((*field)?, cell))) {
            draft.put(field, cell, Form::Typed, row.number);
        }
    } else if let Some(field) = fields.iter().flatten().find(|field| field.is_binding()) {
        let hint = format!("if it is meant as a field, put `**{}:**` above the table", field.name());
        collector.warn(header.number, format!("this table's column of {} is read only as text", field.name()), hint);
    }
}

/// Reads the tables outside every ticket, with a column of ids. Where they are all that the file has, each row is a
/// ticket. Otherwise they are an overview, which must not say more than the tickets do.
pub(super) fn read_outside(lines: &[MarkdownLine], may_be_tickets: bool, collector: &mut Collector) {
    for table in lines.chunk_by(|one, other| one.kind == LineKind::Row && other.kind == LineKind::Row) {
        let [header, _, rows @ ..] = table else { continue };
        let fields = columns(header);
        let Some(ids) = fields.iter().position(|field| *field == Some(Field::Id)) else { continue };
        let has = |field| fields.contains(&Some(field));
        // A folder may hold other tables with ids, such as one of requirements.
        let are_tickets = may_be_tickets
            && has(Field::Title)
            && (collector.origin == Origin::Named || has(Field::Status) || has(Field::DependsOn))
            && rows.iter().any(|row| cells(row).nth(ids).is_some_and(|id| is_id(&without_links(id))));
        if are_tickets {
            let unread = cells(header).zip(&fields).filter(|(_, field)| field.is_none());
            unread.for_each(|(name, _)| check_unread(name, header.number, collector));
        }
        for row in rows {
            let mut draft = TicketDraft::new(row.number);
            for (field, cell) in fields.iter().zip(cells(row)).filter_map(|(field, cell)| Some(((*field)?, cell))) {
                let cell =
                    if field == Field::Id { unwrapped(&without_links(cell)).to_owned() } else { cell.to_owned() };
                draft.put(field, &cell, Form::Typed, row.number);
            }
            if are_tickets {
                draft.finish(collector);
            } else if let Some(id) = draft.first(Field::Id).map(bare).filter(|id| is_id(id)) {
                collector.note_remark(&format!("{id} depends on {}", draft.dependencies().join(", ")), row.number);
                collector.note_lookalike(id.to_owned(), row.number, draft.first(Field::Title).is_some());
            }
        }
    }
}

fn columns(header: &MarkdownLine) -> Vec<Option<Field>> {
    let mut fields: Vec<_> = cells(header).map(Field::named).collect();
    for (name, field) in [("ticket", Field::Id), ("task", Field::Id), ("summary", Field::Title), ("task", Field::Title)]
    {
        let at = cells(header).position(|cell| squash(cell) == name);
        if let Some(at) = at.filter(|&at| fields[at].is_none() && !fields.contains(&Some(field))) {
            fields[at] = Some(field);
        }
    }
    fields
}
