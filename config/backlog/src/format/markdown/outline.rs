//! Decides which headings begin tickets, and where each ticket ends.

use std::{collections::HashSet, ops::Range};

use woodward_proto::clip;

use super::{
    body::heading_label,
    heading::{Heading, Likeness, is_remark},
    label::FieldLabel,
    line::{BOLD_LEVEL, LineKind, MarkdownLine},
};
use crate::{
    collector::Collector,
    field::Field,
    value::{ListItem, WrittenStatus, bare, is_keyed_id, standing},
};

const GIVE_AN_ID: &str = "if it is a ticket, write its heading like `## SHOP-1: Add a cart total`";

/// A heading and the lines up to the next one. The text above the first heading is a section of level 0.
struct Section {
    /// Positions in the list of lines, the heading's included.
    lines: Range<usize>,
    level: u8,
    heading: Heading,
    /// The heading names a field, as `## Description` does.
    is_field: bool,
    /// The fields in its own lines, and in the sections of fields that follow it.
    fields: Vec<Field>,
    /// The heading stands above a ticket, like a document's title.
    holds_tickets: bool,
}

pub(super) struct TicketSpan {
    pub heading: Heading,
    pub line: usize,
    /// Positions in the list of lines, after the heading.
    pub body: Range<usize>,
    pub has_no_fields: bool,
    /// What a heading above the ticket says of its tickets, as `## Done` does.
    pub group: Option<WrittenStatus>,
}

#[derive(Default)]
pub(super) struct Outline {
    pub tickets: Vec<TicketSpan>,
    /// The sections outside every ticket.
    pub rest: Vec<Range<usize>>,
    /// The headings among those that have a ticket's fields, or the look of a ticket's heading.
    suspects: Vec<Suspect>,
}

struct Suspect {
    line: usize,
    message: String,
    is_error: bool,
    hint: &'static str,
}

impl Outline {
    pub fn of(lines: &[MarkdownLine]) -> Self {
        let sections = sections(lines);
        let series: HashSet<_> = sections
            .iter()
            .filter(|section| section.level < BOLD_LEVEL)
            .filter(|section| section.heading.is_sure() || !section.fields.is_empty() && !section.holds_tickets)
            .filter_map(|section| Some((section.level, section.heading.series()?)))
            .collect();
        let mut outline = Self::default();
        // The level and series of the ticket that the next section may belong to.
        let mut open: Option<(u8, Option<String>)> = None;
        // The level of each heading that the next section lies under, with the standing that it gives.
        let mut groups: Vec<(u8, Option<WrittenStatus>)> = Vec::new();
        // Headings with text but no id, each with its level. They are suspect if another ticket follows.
        let mut between: Vec<(u8, usize)> = Vec::new();
        for section in sections {
            groups.retain(|(level, _)| *level < section.level);
            let line = lines.get(section.lines.start).map_or(1, |line| line.number);
            let outer = open.as_ref().filter(|(level, _)| {
                section.level > *level || section.is_field && (section.level == *level || *level == BOLD_LEVEL)
            });
            let is_map = outer.is_some_and(|(level, _)| section.level == *level) && section.relates_tickets(lines);
            let outer = outer.filter(|_| !is_map);
            let own_series = section.heading.series();
            let has_siblings = own_series.clone().is_some_and(|own| series.contains(&(section.level, own)));
            let is_same_series = outer.map(|(_, outer)| own_series.is_some() && *outer == own_series);
            if section.is_ticket(is_same_series, has_siblings) {
                open = Some((section.level, own_series));
                let body = section.lines.start + usize::from(section.level > 0)..section.lines.end;
                let mut heading = section.heading;
                if section.fields.contains(&Field::Id) && !heading.is_sure() {
                    let words =
                        lines.get(section.lines.start).filter(|_| section.level > 0).map_or("", MarkdownLine::words);
                    (heading.id, heading.title) = (None, words.to_owned());
                }
                let group = groups.iter().rev().find_map(|(_, standing)| *standing);
                outline.tickets.push(TicketSpan {
                    heading,
                    line,
                    body,
                    has_no_fields: section.fields.is_empty(),
                    group,
                });
                for (_, line) in between.drain(..).filter(|(level, _)| *level == section.level) {
                    let message = "this heading stands between tickets, but has no id, so it is not read".to_owned();
                    outline.suspects.push(Suspect { line, message, is_error: false, hint: GIVE_AN_ID });
                }
            } else if let (Some(_), Some(ticket)) = (outer, outline.tickets.last_mut()) {
                ticket.body.end = section.lines.end;
                let has_keyed_id = section.heading.id.as_deref().is_some_and(is_keyed_id);
                if section.heading.is_sure() && section.level < BOLD_LEVEL
                    || has_keyed_id && is_same_series == Some(true)
                {
                    let id = clip(section.heading.id.as_deref().unwrap_or(""), 60);
                    let message = format!("{id} is read as a part of the ticket above it");
                    outline.suspects.push(Suspect { line, message, is_error: false, hint: GIVE_AN_ID });
                }
            } else {
                let follows_its_like = open.take().is_some_and(|open| open.0 == section.level);
                let is_between = follows_its_like || between.last().is_some_and(|(level, _)| *level == section.level);
                let map = is_map.then(|| Suspect {
                    line,
                    message: "this section says which tickets wait for which, and is not read".to_owned(),
                    is_error: false,
                    hint: "give each ticket that waits a `Depends On:` of its own",
                });
                match map.or_else(|| section.suspicion(line, follows_its_like)) {
                    Some(suspect) => outline.suspects.push(suspect),
                    None if is_between && section.may_be_work(lines) => between.push((section.level, line)),
                    None => {}
                }
                groups.extend(section.holds_tickets.then(|| (section.level, section.standing())));
                outline.rest.push(section.lines);
            }
        }
        outline
    }

    /// Reports the headings that may have been meant as tickets.
    pub fn report_suspects(&self, collector: &mut Collector) {
        for Suspect { line, message, is_error, hint } in &self.suspects {
            // In a file with no tickets, that is more likely some other document.
            let report = if *is_error && !self.tickets.is_empty() { Collector::error } else { Collector::warn };
            report(collector, *line, message.clone(), hint.to_string());
        }
    }
}

impl Section {
    /// Returns whether the section is a ticket. `inside` is set if the section lies within a ticket, and says whether
    /// its id is of the same series as that one's.
    fn is_ticket(&self, inside: Option<bool>, has_siblings: bool) -> bool {
        let has_fields = !self.fields.is_empty();
        if self.is_field {
            return false;
        }
        match (self.heading.likeness, inside) {
            // A bold id in a ticket's text is more often a reference to another ticket.
            (Likeness::Sure, Some(_)) if self.level == BOLD_LEVEL => false,
            (Likeness::Sure, Some(is_same_series)) => has_fields || is_same_series,
            (Likeness::Sure, None) if self.level == BOLD_LEVEL => has_fields || !self.holds_tickets,
            (Likeness::Sure, None) => true,
            (_, Some(_)) => self.heading.id.is_some() && has_siblings && has_fields,
            (_, None) if self.holds_tickets => self.heading.id.is_some() && has_siblings,
            (_, None) if self.fields.contains(&Field::Id) => true,
            (Likeness::Likely, None) => true,
            (Likeness::Possible, None) => has_fields || has_siblings,
            (Likeness::None, None) => false,
        }
    }

    fn suspicion(&self, line: usize, follows_its_like: bool) -> Option<Suspect> {
        let binding = self.fields.iter().find(|field| field.is_binding());
        let (message, is_error) = match (binding, self.fields.first()) {
            (Some(field), _) if self.holds_tickets || self.level == 0 || self.is_field => {
                (format!("{} is given outside any ticket, so it has no effect", field.name()), false)
            }
            _ if self.holds_tickets || self.level == 0 || self.is_field => return None,
            (Some(field), _) => (format!("this heading has no ticket id, but {} follows it", field.name()), true),
            (_, Some(field)) if self.level > 1 || follows_its_like => {
                (format!("this heading has no ticket id, but {} follows it", field.name()), follows_its_like)
            }
            _ if self.names_an_id()
                || follows_its_like && (self.heading.id.is_some() || self.heading.title.contains(':')) =>
            {
                ("this heading is not read as a ticket".to_owned(), false)
            }
            _ => return None,
        };
        Some(Suspect { line, message, is_error, hint: GIVE_AN_ID })
    }

    fn text<'a>(&self, lines: &'a [MarkdownLine]) -> impl Iterator<Item = &'a str> {
        lines[self.lines.clone()].iter().filter(|line| line.kind == LineKind::Text).map(|line| &*line.text)
    }

    /// Returns whether a line in a list of dependencies names the ticket that waits too, as `B-1 needs A-1` or `A-1 ->
    /// B-1` does.
    fn relates_tickets(&self, lines: &[MarkdownLine]) -> bool {
        let has_arrow = |text: &str| {
            let sides = ["->", "<-", "→", "←"].iter().find_map(|arrow| text.split_once(arrow));
            sides.is_some_and(|(left, right)| {
                [left, right].iter().all(|side| side.split(' ').map(bare).any(is_keyed_id))
            })
        };
        self.is_field
            && heading_label(&lines[self.lines.start]).field == Some(Field::DependsOn)
            && self
                .text(lines)
                .any(|text| has_arrow(text) || crate::mention::DependencyRemark::of(text, "", 0).is_some())
    }

    fn may_be_work(&self, lines: &[MarkdownLine]) -> bool {
        !self.holds_tickets && !self.is_field && !is_remark(&self.heading.title) && self.text(lines).next().is_some()
    }

    /// Returns the status that a heading gives to the tickets under it. A tracker's "pinned" is never worked on, but
    /// under a heading of that name stand the most urgent.
    fn standing(&self) -> Option<WrittenStatus> {
        let title = &self.heading.title;
        standing(title).filter(|_| self.heading.id.is_none() && !title.to_lowercase().contains("pinned"))
    }

    fn names_an_id(&self) -> bool {
        self.heading.id.as_deref().into_iter().chain(self.heading.title.split_whitespace()).any(is_keyed_id)
    }
}

fn sections(lines: &[MarkdownLine]) -> Vec<Section> {
    let section = |at: usize, level, words: &str, is_field| Section {
        lines: at..at,
        level,
        heading: Heading::parse(words),
        is_field,
        fields: Vec::new(),
        holds_tickets: false,
    };
    let mut sections = vec![section(0, 0, "", false)];
    // The last section that is not itself a field.
    let mut owner = 0;
    let mut is_in_checklist = false;
    for (at, line) in lines.iter().enumerate() {
        let is_item = ListItem::parse(&line.text).is_some_and(|item| item.mark.is_some());
        is_in_checklist = is_item || is_in_checklist && (line.indent() > 1 || line.kind == LineKind::Blank);
        let field = match line.kind {
            LineKind::Heading(level) => {
                let label = heading_label(line);
                let field = label.field.or_else(|| Field::resembling(label.name));
                let is_field = field.is_some() && !Heading::parse(line.words()).is_sure();
                sections.push(section(at, level, line.words(), is_field));
                if !is_field {
                    owner = sections.len() - 1;
                }
                field.filter(|_| is_field && level > sections[owner].level && owner > 0)
            }
            LineKind::Text => FieldLabel::first(&line.text).and_then(|label| label.field),
            _ => None,
        };
        // An id under a checkbox is that item's.
        let is_own = |field: &Field| *field != Field::Id || !is_in_checklist;
        let field = field.filter(|field| !matches!(field, Field::Description | Field::Title)).filter(is_own);
        if let Some(field) = field.filter(|field| !sections[owner].fields.contains(field)) {
            sections[owner].fields.push(field);
        }
        if let Some(last) = sections.last_mut() {
            last.lines.end = at + 1;
        }
    }
    mark_holders(&mut sections);
    // Front matter with an id, and then a heading such as Description: the file is a ticket, and no list of them.
    if sections[0].fields.contains(&Field::Id) && sections.get(1).is_some_and(|next| next.is_field) {
        sections[0].holds_tickets = false;
    }
    sections
}

fn mark_holders(sections: &mut [Section]) {
    // For each level: whether a ticket lies between here and the next heading of that level or above.
    let mut has_ticket_below = [false; BOLD_LEVEL as usize + 1];
    let has_real_tickets = sections.iter().any(|section| section.heading.is_sure() && section.level < BOLD_LEVEL);
    for section in sections.iter_mut().rev().filter(|section| !section.is_field) {
        let level = usize::from(section.level);
        section.holds_tickets = if section.level == BOLD_LEVEL { has_real_tickets } else { has_ticket_below[level] };
        let has_id = section.heading.id.is_some() || section.fields.contains(&Field::Id);
        let is_ticket = section.heading.likeness >= Likeness::Likely || has_id && !section.fields.is_empty();
        has_ticket_below[level..].fill(false);
        if is_ticket {
            has_ticket_below[..level].fill(true);
        }
    }
}
