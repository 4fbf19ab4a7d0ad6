//! Reads a review in Markdown to its end. Reviewers write a document, with headings, paragraphs and tables, and a
//! finding that is lost could turn their verdict.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::{finding, line, name, score, value};
use crate::{Finding, Level, Verdict};

/// Fields of one line. What follows one is not part of it.
const SHORT: [&str; 8] =
    ["event", "ticket_id", "agent_name", "timestamp", "verdict", "score", "accuracy", "confidence"];
const LIST_TITLES: [&str; 6] = ["findings", "issues", "problems", "concerns", "failures", "bugs"];

/// Where the next line of text belongs.
#[derive(Clone, Copy, Default, PartialEq)]
enum ReviewPart {
    Field(&'static str),
    Findings,
    #[default]
    Remarks,
    /// Earlier findings that are said to be mended.
    Resolved,
}

/// How a finding began, which says what else belongs to it.
#[derive(Clone, Copy, PartialEq)]
enum FindingStart {
    Line,
    Item { indent: usize },
    Heading,
}

#[derive(Default)]
struct ReviewReader {
    own: &'static [&'static str],
    /// The event's fields are themselves the items of a list.
    is_list: bool,
    is_fenced: bool,
    fields: BTreeMap<&'static str, String>,
    verdicts: Vec<String>,
    /// The findings, each with the severity of its section.
    findings: Vec<(String, Option<String>)>,
    remarks: String,
    place: ReviewPart,
    severity: Option<String>,
    /// The depth of the heading that began the findings' section. A label has none.
    depth: Option<usize>,
    /// The last finding, while it may go on.
    open: Option<FindingStart>,
    is_in_code: bool,
    follows_blank: bool,
}

/// Returns the event in its JSON form, if the text gives a verdict.
pub(super) fn read(
    text: &str,
    own: &'static [&'static str],
    is_list: bool,
    is_fenced: bool,
) -> Option<Map<String, Value>> {
    let mut review = ReviewReader { own, is_list, is_fenced, ..ReviewReader::default() };
    text.lines().for_each(|line| review.take(line));
    review.verdicts.retain(|verdict| !value::is_placeholder(&verdict.as_str().into()));
    // Of several verdicts, a pass counts only if all are one.
    let is_pass = |verdict: &&String| score::verdict(verdict) == Ok(Some(Verdict::Pass));
    let verdict = review.verdicts.iter().find(|verdict| !is_pass(verdict)).or(review.verdicts.first())?.clone();
    let mut findings = review.findings();
    if !is_pass(&&verdict) {
        let details = review.fields.get("details").map_or("", String::as_str);
        findings.extend(findings_in(details).into_iter().filter(|found| found.severity.is_some()));
        // The verdict's reason may be in the text that is left, and then the minor findings are not all that it has.
        if findings.iter().all(|found| found.level() == Level::Low) && !findings.is_empty() {
            let left = Some(review.remarks.trim()).filter(|left| !left.is_empty());
            findings.extend(left.map(|left| Finding { text: left.to_owned(), severity: None }));
        }
    }
    review.fields.entry("details").or_default().extend(["\n", &review.remarks]);
    let said = review.fields.into_iter().filter(|(_, text)| !text.trim().is_empty());
    let said = said.map(|(field, text)| (field.to_owned(), text.trim().into()));
    Some(said.chain([("verdict".into(), verdict.into()), ("findings".into(), json!(findings))]).collect())
}

/// Returns the findings in a text that holds nothing else.
pub(super) fn findings_in(text: &str) -> Vec<Finding> {
    let mut review = ReviewReader { place: ReviewPart::Findings, ..ReviewReader::default() };
    text.lines().for_each(|line| review.take(line));
    let left = Finding { text: review.remarks.trim().to_owned(), severity: None };
    review.findings().into_iter().chain(Some(left).filter(|left| !finding::is_all_clear(&left.text))).collect()
}

impl ReviewReader {
    fn findings(&self) -> Vec<Finding> {
        let is_real = |text: &str| !finding::is_all_clear(text) && !value::is_placeholder(&text.into());
        let real = self.findings.iter().filter(|(text, _)| is_real(text.trim()));
        real.map(|(text, section)| finding::of_text(text.trim().to_owned(), section.as_deref())).collect()
    }

    fn take(&mut self, text: &str) {
        let (bare, indent) = (text.trim(), text.len() - text.trim_start().len());
        let item = line::item(bare);
        if let Some(language) = line::fence(bare) {
            if self.is_in_code || !self.is_fenced || !language.is_empty() {
                self.is_in_code = !self.is_in_code;
                self.add(bare);
            }
            return;
        }
        // A fence that was never closed must not hide a finding.
        self.is_in_code &= item.is_none_or(|item| !item.starts_with('[') || finding::tagged(item).is_none());
        if self.is_in_code {
            return self.add(text);
        }
        if !bare.contains(|c| !"-=*_|: ".contains(c)) {
            // The row above a table's rule is its head.
            if bare.contains('|') && self.open.take() == Some(FindingStart::Line) {
                self.findings.pop();
            }
            self.follows_blank = true;
            return;
        }
        let is_label = indent == 0 && (item.is_none() || self.is_list);
        if !(is_label && self.take_field(bare) || self.take_heading(bare, indent)) {
            self.take_text(bare, indent);
        }
        self.follows_blank = false;
    }

    /// Finds the field that the label names. A text that holds only findings has no other field.
    fn field(&self, label: &str) -> Option<&'static str> {
        match self.own {
            [] => name::field(label, &["findings"]).filter(|field| *field == "findings"),
            own => name::field(label, own),
        }
    }

    fn take_field(&mut self, text: &str) -> bool {
        let Some(found) = line::labelled(text) else { return false };
        let Some(field) = self.field(found.label) else { return false };
        if self.open == Some(FindingStart::Heading)
            && !text.starts_with('#')
            && ["details", "artifacts"].contains(&field)
        {
            return false;
        }
        self.enter(field, Some(text.bytes().take_while(|byte| *byte == b'#').count()).filter(|depth| *depth > 0));
        if !found.value.is_empty() {
            self.take_text(found.value, 0);
        }
        true
    }

    fn enter(&mut self, field: &'static str, depth: Option<usize>) {
        (self.place, self.open, self.follows_blank) = (ReviewPart::Field(field), None, false);
        if field == "findings" {
            (self.place, self.severity, self.depth) = (ReviewPart::Findings, None, depth);
        }
    }

    fn take_heading(&mut self, text: &str, indent: usize) -> bool {
        let hashes = text.bytes().take_while(|byte| *byte == b'#').count();
        let depth = Some(hashes).filter(|hashes| *hashes > 0 && text[*hashes..].starts_with(' '));
        let title = text[depth.unwrap_or(0)..].trim();
        let words = name::snake(title);
        let is_word = |listed: &[&str]| words.split('_').any(|word| listed.contains(&word));
        let is_bold = title.starts_with("**") && title.trim_end_matches(':').ends_with("**");
        let is_title = depth.is_some() || (indent == 0 && is_bold && title.matches("**").count() == 2);
        let is_value = matches!(self.place, ReviewPart::Field(field) if SHORT.contains(&field));
        if is_value && depth.is_none() {
            return false;
        }
        let is_nested = self.depth.is_some_and(|own| depth.is_none_or(|depth| depth > own));
        let is_numbered = line::item(title.trim_start_matches('*')).is_some();
        let is_resolved =
            is_word(&["resolved", "fixed", "addressed"]) && !is_word(&["not", "be", "partly", "partially"]);
        if let Some(severity) = finding::titled(title).filter(|_| indent == 0 || self.open.is_none()) {
            self.enter("findings", depth);
            self.severity = Some(severity);
        } else if !is_title || (depth.is_none() && self.open == Some(FindingStart::Heading) && title.contains(':')) {
            return false;
        } else if let Some(field) = self.field(&words) {
            self.enter(field, depth);
        } else if finding::tagged(title).is_some() || (is_numbered && (is_nested || self.place == ReviewPart::Findings))
        {
            self.begin(title, FindingStart::Heading);
        } else if is_resolved && !(is_nested && self.severity.is_some()) {
            (self.place, self.open, self.depth) = (ReviewPart::Resolved, None, None);
            self.add(text);
        } else if is_nested {
            // The line may as well begin another section, so it is not taken for minor.
            self.severity.take_if(|severity| finding::level(severity) == Level::Low);
            self.begin(title, FindingStart::Heading);
        } else if is_word(&LIST_TITLES) && words.split('_').count() <= 3 && !is_word(&["no"]) {
            self.enter("findings", depth);
        } else {
            (self.place, self.open, self.severity, self.depth) = (ReviewPart::Remarks, None, None, None);
            self.add(text);
        }
        true
    }

    fn take_text(&mut self, text: &str, indent: usize) {
        let item = line::item(text);
        let (said, start) = item.map_or((text, FindingStart::Line), |item| (item, FindingStart::Item { indent }));
        let cells = || text.split('|').filter(|_| text.starts_with('|'));
        let in_row = cells().find_map(finding::titled);
        let is_tagged = finding::tagged(said).is_some() || in_row.is_some();
        let is_tally = match &in_row {
            Some(_) => cells().filter(|cell| cell.contains(char::is_alphabetic)).count() == 1,
            None => line::labelled(said).is_some_and(|found| is_tagged && found.value.parse::<u32>().is_ok()),
        };
        let is_part = match self.open {
            Some(FindingStart::Heading) => true,
            Some(FindingStart::Item { indent: own }) => indent > own || (item.is_none() && !self.follows_blank),
            Some(FindingStart::Line) => indent > 0 && item.is_none(),
            None => false,
        };
        let is_paragraph = match self.open.filter(|_| indent == 0 && item.is_none() && cells().count() == 0) {
            Some(FindingStart::Item { .. }) => self.follows_blank || text.starts_with(char::is_uppercase),
            Some(FindingStart::Line) => self.follows_blank,
            Some(FindingStart::Heading) | None => false,
        };
        match self.place {
            ReviewPart::Field("verdict") => {
                self.verdicts.push(said.to_owned());
                self.place = ReviewPart::Remarks;
            }
            ReviewPart::Field(field) if SHORT.contains(&field) => {
                self.fields.entry(field).or_insert_with(|| said.to_owned());
                self.place = ReviewPart::Remarks;
            }
            _ if is_tally => {}
            ReviewPart::Field(field)
                if is_tagged && self.follows_blank && !["details", "suggestions"].contains(&field) =>
            {
                self.begin(said, start);
            }
            ReviewPart::Findings | ReviewPart::Remarks if is_tagged => {
                self.begin(said, start);
                if let Some((_, section)) = self.findings.last_mut().filter(|_| in_row.is_some()) {
                    *section = in_row;
                }
            }
            // A paragraph of its own explains the finding above it, or sums the review up. It is never minor.
            ReviewPart::Findings if is_paragraph && self.is_in_minor_finding() => {
                (self.place, self.open) = (ReviewPart::Remarks, None);
                self.add(text);
            }
            ReviewPart::Findings if is_part => self.add(text),
            ReviewPart::Findings if finding::is_all_clear(said) => self.place = ReviewPart::Remarks,
            ReviewPart::Findings if is_paragraph => self.add(text),
            ReviewPart::Findings => self.begin(said, start),
            // A list that a paragraph broke goes on, though no longer under its section's severity.
            ReviewPart::Remarks if item.is_some() && self.severity.take().is_some() => self.begin(said, start),
            _ => self.add(text),
        }
    }

    fn is_in_minor_finding(&self) -> bool {
        let last = self.findings.last().map(|(text, section)| finding::of_text(text.clone(), section.as_deref()));
        last.is_some_and(|last| last.level() == Level::Low)
    }

    fn begin(&mut self, text: &str, start: FindingStart) {
        if self.place != ReviewPart::Findings && start != FindingStart::Heading {
            self.severity = None;
        }
        self.findings.push((text.to_owned(), self.severity.clone()));
        (self.place, self.open) = (ReviewPart::Findings, Some(start));
    }

    fn add(&mut self, text: &str) {
        let to = match (self.place, self.findings.last_mut()) {
            (ReviewPart::Field(field), _) if !SHORT.contains(&field) => self.fields.entry(field).or_default(),
            (ReviewPart::Findings, Some((last, _))) if self.open.is_some() => last,
            _ => &mut self.remarks,
        };
        to.extend(["\n", text]);
    }
}
