//! Lists of ticket ids.

use woodward_proto::{TicketId, clip, id_like_words};

use super::{
    Form, ValueProblem,
    markup::{is_joiner, past_notes, pieces, split_note, without_links},
};

const LIST_THEM: &str = "list each id, with commas between: SHOP-1, SHOP-2";

/// Returns whether the word has the usual shape of an id: a key, a hyphen and a number, such as `SHOP-1` or
/// `bd-a3f8.1`.
pub(crate) fn is_keyed_id(word: &str) -> bool {
    let word = bare(word);
    word.starts_with(char::is_alphabetic)
        && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'))
        && word.split_once(['-', '_']).is_some_and(|(_, rest)| rest.contains(|c: char| c.is_ascii_digit()))
}

/// Returns whether the word is an id of the usual shape, or a short one such as `T001` or `US2.1`.
pub(crate) fn is_id(word: &str) -> bool {
    let number = bare(word).trim_start_matches(|c: char| c.is_ascii_uppercase());
    let is_short = (1..=4).contains(&(bare(word).len() - number.len()))
        && number.starts_with(|c: char| c.is_ascii_digit())
        && number.trim_end_matches(|c: char| c.is_ascii_lowercase()).chars().all(|c| c.is_ascii_digit() || c == '.');
    is_short || is_keyed_id(word)
}

/// Returns whether the text has ids, and nothing else.
pub(crate) fn is_id_list(text: &str) -> bool {
    text.split([' ', ',']).filter(|word| !matches!(*word, "" | "and")).all(is_id)
}

/// Reads `Task 3` as the id `Task-3`, in a heading and in a dependency alike.
pub(crate) fn numbered_id(noun: &str, number: &str) -> Option<String> {
    let noun = noun.strip_suffix('s').unwrap_or(noun);
    let is_noun = ["task", "ticket", "story", "issue", "bug"].iter().any(|known| noun.eq_ignore_ascii_case(known));
    let is_number = !number.is_empty() && number.chars().all(|c| c.is_ascii_digit() || c == '.');
    (is_noun && is_number).then(|| format!("{noun}-{number}"))
}

/// Returns what the ids of one series share: `shop-` for `SHOP-12`.
pub(crate) fn series(id: &str) -> Option<String> {
    Some(id[..id.find(|c: char| c.is_ascii_digit())?].to_lowercase())
}

/// Returns what two spellings of one id have in common.
pub(crate) fn loose_id(id: &TicketId) -> String {
    id.as_str().trim_start_matches('#').to_lowercase()
}

pub(crate) fn bare(word: &str) -> &str {
    word.trim_matches(|c| "`*_\"'“”‘’[]():,;".contains(c)).trim_end_matches(['.', '`', '*'])
}

fn is_id_like(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit()) || word.contains(['-', '_']) && word.contains(char::is_alphabetic)
}

pub(crate) fn ids(text: &str, form: Form, doubts: &mut Vec<ValueProblem>) -> Vec<TicketId> {
    if form == Form::Item
        && !text.contains(',')
        && let Ok(id) = TicketId::parse(text)
    {
        return vec![id];
    }
    let text = without_links(text);
    let (mut ids, mut is_in_note, mut noun) = (Vec::new(), false, None);
    for piece in pieces(&text).into_iter().flat_map(|piece| past_notes(piece, is_joiner, begins_id)) {
        let (mut value, mut note) = split_note(piece);
        // The comma was part of the note before it.
        let is_value = value.split_whitespace().next().is_some_and(is_id_like) || begins_id(value, false);
        if is_in_note && !is_value && value.contains(' ') {
            (value, note) = ("", piece);
        }
        is_in_note = !note.is_empty() && !note.ends_with(')');
        if !value.is_empty() && !super::is_nothing(value) {
            for word in words(value, &mut noun, doubts) {
                match TicketId::parse(&word) {
                    Ok(id) => ids.push(id),
                    Err(invalid) => doubts.push(ValueProblem::error(invalid.to_string(), LIST_THEM)),
                }
            }
        }
        let shaped = id_like_words(note).find(|word| is_keyed_id(word) || is_id(word) && is_sibling(word, &ids));
        if let Some(other) = shaped.map(str::to_owned).or_else(|| numbers(note).find(|id| is_sibling(id, &ids))) {
            let message = format!("{other} stands in a note, so it is not taken as a dependency");
            doubts.push(ValueProblem::warning(message, LIST_THEM));
        }
    }
    ids
}

/// Returns whether the word goes on with the list of ids. A short id may as well be `S3` or `IE11`, and `#40` a pull
/// request, unless it is like the id before it, or there is none.
fn is_sibling(word: &str, ids: &[TicketId]) -> bool {
    let word = word.trim_start_matches('#');
    let last = ids.last().map(|last| last.as_str().trim_start_matches('#'));
    last.is_none_or(|last| series(last) == series(word) && last != word)
}

/// Reads `#13` or `Task 2`, from a word and the one after it.
fn number(word: &str, next: &str) -> Option<String> {
    let is_hashed = bare(word).strip_prefix('#').is_some_and(|number| number.parse::<u64>().is_ok());
    if is_hashed { Some(bare(word).to_owned()) } else { numbered_id(bare(word), bare(next)) }
}

/// Returns the ids in the text that are numbers.
pub(super) fn numbers(text: &str) -> impl Iterator<Item = String> {
    let words = text.split_whitespace();
    words.clone().zip(words.skip(1).chain([""])).filter_map(|(word, next)| number(word, next))
}

/// Returns whether the text after a note begins with an id. One of no usual shape must stand by itself.
fn begins_id(text: &str, is_joined: bool) -> bool {
    let mut words = text.split_whitespace();
    let (word, next) = (words.next().unwrap_or(""), words.next().unwrap_or(""));
    let stands_alone = is_joiner(next) || next.starts_with(['(', '-', '–', '—']);
    is_id(word)
        || number(word, next).is_some()
        || numbered_id(word, "1").is_some() && is_id(next)
        || stands_alone && (is_joined || bare(word).parse::<u64>().is_ok())
}

/// Returns the ids in what stands between two commas. `noun` carries the word of `Tasks 1, 2` on to the next.
fn words<'a>(value: &'a str, noun: &mut Option<&'a str>, doubts: &mut Vec<ValueProblem>) -> Vec<String> {
    let all: Vec<&str> = value.split_whitespace().map(bare).collect();
    let is_range = all.windows(3).any(|three| {
        is_id_like(three[0]) && ["to", "through", "thru", "…", ""].contains(&three[1]) && is_id_like(three[2])
    });
    let words: Vec<&str> = all.iter().copied().filter(|word| !is_joiner(word)).collect();
    if let Some(numbered) = numbered_ids(&words, noun).filter(|ids| !is_range && !ids.is_empty()) {
        return numbered;
    }
    let is_plain_list = all.windows(2).all(|two| is_joiner(two[0]) || is_joiner(two[1]));
    // Among other words, only the usual shape is surely an id.
    let is_prose = !is_plain_list && !words.iter().all(|word| is_id_like(word));
    let is_taken = |word: &&str| !is_prose || is_keyed_id(word) || word.starts_with('#');
    let has_stray_number = words.iter().any(|word| !is_taken(word) && word.contains(|c: char| c.is_ascii_digit()));
    let found: Vec<String> = words.into_iter().filter(is_taken).map(str::to_owned).collect();
    if is_range || found.is_empty() {
        doubts.push(ValueProblem::error(format!("cannot tell which tickets {:?} means", clip(value, 80)), LIST_THEM));
    } else if has_stray_number {
        let message = format!("{:?} is read as {}", clip(value, 80), clip(&found.join(", "), 80));
        doubts.push(ValueProblem::warning(message, LIST_THEM));
    }
    found
}

/// Reads `Task 1 and Task 2`, `Tasks 1 and 2` or `Task T1`, with no other words.
fn numbered_ids<'a>(words: &[&'a str], noun: &mut Option<&'a str>) -> Option<Vec<String>> {
    let mut ids = Vec::new();
    for word in words {
        if numbered_id(word, "1").is_some() {
            *noun = Some(word);
        } else {
            ids.push(numbered_id((*noun)?, word).or_else(|| is_id(word).then(|| word.to_string()))?);
        }
    }
    Some(ids)
}
