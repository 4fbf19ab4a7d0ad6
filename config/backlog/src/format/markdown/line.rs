//! Sorts lines into text, headings and code, and removes comments.
//!
//! A CommonMark parser would not do here: to it an indented ticket is code, a field above `---` is a heading, and a
//! fence that is never closed is no fault.

use std::borrow::Cow;

use woodward_proto::Fence;

use super::{grid, heading::Heading, label::FieldLabel, tally::HeadingCounts};
use crate::{collector::Collector, field::Field, limits::MAX_TICKETS, value::ListItem};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LineKind {
    Blank,
    Text,
    /// A heading, with its level. A bold line ranks below every real heading.
    Heading(u8),
    /// `---`, or the line under a heading.
    Rule,
    /// A row of a table that has its names along the top.
    Row,
    Fence,
    Code,
}

pub(super) const BOLD_LEVEL: u8 = 7;

pub(super) struct MarkdownLine<'a> {
    pub number: usize,
    pub kind: LineKind,
    pub text: Cow<'a, str>,
    /// A fence or a comment that begins here hides what follows, so the ticket that has this line is incomplete.
    pub is_broken: bool,
}

impl<'a> MarkdownLine<'a> {
    fn new(number: usize, kind: LineKind, text: impl Into<Cow<'a, str>>) -> Self {
        Self { number, kind, text: text.into(), is_broken: false }
    }

    pub fn indent(&self) -> usize {
        self.text.chars().take_while(|c| c.is_whitespace()).map(|c| if c == '\t' { 4 } else { 1 }).sum()
    }

    /// Returns a heading's words.
    pub fn words(&self) -> &str {
        let text = self.text.trim().trim_start_matches('#');
        let unclosed = text.trim_end_matches('#');
        if unclosed.ends_with(' ') { unclosed.trim() } else { text.trim() }
    }
}

/// A code fence or a comment that has not ended yet.
struct OpenBlock<'a> {
    line: usize,
    /// The run of backticks or tildes. A comment has none.
    fence: Option<&'a str>,
    hides_ticket: bool,
}

pub(super) fn lines<'a>(text: &'a str, collector: &mut Collector) -> Vec<MarkdownLine<'a>> {
    let mut lines = Vec::new();
    let mut open: Option<OpenBlock> = None;
    // The first fence with a ticket's lines in it. If the fences do not pair up, that one may be the one left open.
    let mut suspect = None;
    let mut tally = text.lines().nth(MAX_TICKETS).map(|_| HeadingCounts::default());
    for (raw, number) in text.lines().zip(1..) {
        if let Some(block) = &mut open {
            let is_item = ListItem::parse(raw).is_some_and(|item| item.mark.is_some());
            let is_heading = hashes(raw).is_some() && Heading::parse(raw.trim().trim_start_matches('#')).id.is_some();
            block.hides_ticket |=
                is_heading || is_item || FieldLabel::first(raw).is_some_and(|label| label.is_binding());
        }
        if let Some(OpenBlock { line, fence: Some(opener), hides_ticket }) = open {
            let inner = fence(raw).filter(|(run, _)| run.starts_with(opener));
            let is_end = inner.is_some_and(|(_, info)| info.is_empty());
            if inner.is_some() && !is_end && hides_ticket {
                let message = format!("this code fence is still open at the next one, on line {number}");
                collector.error(line, message, "close it or, if one is inside the other, make the outer one longer");
                mark_broken(&mut lines, line);
            }
            suspect = suspect.or(hides_ticket.then_some(line));
            open = open.filter(|_| !is_end);
            lines.push(MarkdownLine::new(number, if is_end { LineKind::Fence } else { LineKind::Code }, raw));
        } else if let Some((run, _)) = fence(raw).filter(|_| open.is_none()) {
            open = Some(OpenBlock { line: number, fence: Some(run), hides_ticket: false });
            lines.push(MarkdownLine::new(number, LineKind::Fence, raw));
        } else {
            let text = with_plain_bold(without_comments(raw, number, &mut open));
            if !text.trim().is_empty() || text.len() == raw.len() {
                let line = MarkdownLine::new(number, kind(&text), text);
                if tally.as_mut().is_some_and(|tally| tally.overflows(&line)) {
                    collector.overflow(number);
                    return Vec::new();
                }
                lines.push(line);
            }
        }
    }
    if let Some((last, first)) = open.as_ref().filter(|open| open.fence.is_some()).map(|open| open.line).zip(suspect)
        && first < last
    {
        let message = "this code fence hides a ticket's lines, and the fences from here on do not pair up";
        collector.error(first, message, format!("close the one that is left open: this one, or one up to line {last}"));
        lines
            .iter_mut()
            .filter(|line| line.number >= first)
            .for_each(|line| line.is_broken |= line.kind == LineKind::Fence);
    } else if let Some(OpenBlock { line, fence, hides_ticket }) = open {
        let (what, end) = fence.map_or(("comment", "-->"), |run| ("code fence", &run[..run.len().min(10)]));
        let report = if hides_ticket { Collector::error } else { Collector::warn };
        let message = format!("this {what} is never closed, so no ticket or field after it is read");
        report(collector, line, message, format!("close it with {end}"));
        if hides_ticket {
            mark_broken(&mut lines, line);
        }
    }
    mark_underlined_headings(&mut lines);
    grid::mark_rows(&mut lines);
    lines
}

/// Marks the line of this number or, if a comment took all of it, the one before.
fn mark_broken(lines: &mut [MarkdownLine], number: usize) {
    let end = lines.partition_point(|line| line.number <= number);
    if let Some(line) = lines[..end].last_mut() {
        line.is_broken = true;
    }
}

/// Returns the run of backticks or tildes that makes the line a fence, and what follows it.
fn fence(line: &str) -> Option<(&str, &str)> {
    let line = ListItem::parse(line).map_or(line.trim(), |item| item.text);
    let (fence, info) = Fence::open(line)?;
    // Further tildes make it struck-out text.
    (!info.contains(&fence.marks()[..1])).then_some((fence.marks(), info))
}

fn without_comments<'a>(raw: &'a str, line: usize, open: &mut Option<OpenBlock>) -> Cow<'a, str> {
    if open.is_none() && !raw.contains("<!--") {
        return raw.into();
    }
    let (mut kept, mut rest, mut is_in_code) = (String::new(), raw, false);
    loop {
        if open.is_some() {
            let Some((_, after)) = rest.split_once("-->") else { return kept.into() };
            (*open, rest) = (None, after);
        }
        let Some((before, after)) = rest.split_once("<!--") else { return (kept + rest).into() };
        kept.push_str(before);
        is_in_code ^= before.matches('`').count() % 2 == 1;
        if is_in_code {
            kept.push_str("<!--");
        } else {
            *open = Some(OpenBlock { line, fence: None, hides_ticket: false });
        }
        rest = after;
    }
}

/// Rewrites `<b>Files:</b>` as `**Files:**`.
fn with_plain_bold(text: Cow<'_, str>) -> Cow<'_, str> {
    let first = text.trim_start_matches([' ', '-', '*']).strip_prefix('<').and_then(|rest| rest.split('>').next());
    match ["b", "strong"].into_iter().find(|tag| first == Some(*tag)) {
        Some(tag) => text.replace(&format!("<{tag}>"), "**").replace(&format!("</{tag}>"), "**").into(),
        None => text,
    }
}

fn hashes(line: &str) -> Option<u8> {
    let line = line.trim_start();
    let words = line.trim_start_matches('#');
    let level = u8::try_from(line.len() - words.len()).ok().filter(|level| (1..=6).contains(level))?;
    // `#12` and `#tag` are text, but `##SHOP-1: Title` lacks only its space.
    (words.starts_with(char::is_whitespace) || level > 1 || Heading::parse(words).is_sure()).then_some(level)
}

fn kind(line: &str) -> LineKind {
    let text = line.trim();
    let is_rule = |mark: char| text.chars().all(|c| c == mark || c == ' ') && text.matches(mark).count() >= 3;
    if text.is_empty() {
        LineKind::Blank
    } else if let Some(level) = hashes(text) {
        LineKind::Heading(level)
    } else if ['-', '=', '*', '_'].into_iter().any(is_rule) {
        LineKind::Rule
    } else if (text.starts_with("**") || text.starts_with("__")) && Heading::parse(text).is_sure() {
        LineKind::Heading(BOLD_LEVEL)
    } else {
        LineKind::Text
    }
}

fn mark_underlined_headings(lines: &mut [MarkdownLine]) {
    for at in 1..lines.len() {
        let (above, rule) = (&lines[at - 1], lines[at].text.trim());
        if lines[at].kind != LineKind::Rule || above.kind != LineKind::Text || !rule.starts_with(['=', '-']) {
            continue;
        }
        let stands_alone = at == 1 || lines[at - 2].kind != LineKind::Text;
        let is_prose = ListItem::parse(&above.text).is_none()
            && !FieldLabel::first(&above.text).is_some_and(|label| label.field.is_some() && !label.value.is_empty());
        // Three hyphens under a sentence are more often meant as a rule.
        let is_meant = rule != "---" || Field::named(&above.text).is_some();
        if is_prose && (stands_alone && is_meant || Heading::parse(&above.text).is_sure()) {
            lines[at - 1].kind = LineKind::Heading(if rule.starts_with('=') { 1 } else { 2 });
        }
    }
}
