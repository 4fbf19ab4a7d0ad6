//! Markdown tables with their names along the top. One with a name and a value in each row is read as labels.

use super::line::{Kind, Line};
use crate::{
    draft::{Draft, Form},
    field::Field,
    reader::Reader,
    value::{is_keyed_id, is_path_like},
};

pub(super) fn cells<'a>(line: &'a Line) -> impl Iterator<Item = &'a str> {
    line.text.trim().strip_prefix('|').into_iter().flat_map(|row| row.split_terminator('|')).map(str::trim)
}

pub(super) fn mark_rows(lines: &mut [Line]) {
    let is_row = |line: &Line| line.kind == Kind::Text && cells(line).next().is_some();
    for table in lines.chunk_by_mut(|one, other| is_row(one) && is_row(other)) {
        let [header, rule, rows @ ..] = &*table else { continue };
        let names_a_field = |line: &Line| cells(line).next().and_then(Field::named).is_some();
        let has_value =
            cells(header).skip(1).any(|cell| cell.split([' ', ',']).any(|w| is_keyed_id(w) || is_path_like(w)));
        let is_labels = cells(header).count() == 2 && (rows.is_empty() || has_value || rows.iter().any(names_a_field));
        if !is_labels && rule.text.chars().all(|c| "|-: \t".contains(c)) {
            table.iter_mut().for_each(|line| line.kind = Kind::Row);
        }
    }
}

/// Takes the values of the `open` field from a table under its label, or the fields of a table with one row.
pub(super) fn read(table: &[Line], open: Option<Field>, draft: &mut Draft, reader: &mut Reader) {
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
        reader.warn(header.number, format!("this table's column of {} is read only as text", field.name()), hint);
    }
}
