//! Bounds on text that comes from users and agents.

/// The start of the text, in at most `max_bytes` and an ellipsis.
pub fn clip(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes)])
}

/// The end of the text, where a failing command says why.
pub fn tail(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!("…{}", &text[text.ceil_char_boundary(text.len() - max_bytes)..])
}

/// The text on one line, with no control characters.
pub fn one_line(text: &str) -> String {
    text.split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// The words that could be ticket ids: they have a letter, and a digit or a joining mark. `FF-BE008-001` stays whole.
pub fn id_like_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_' | '.'))
        .map(|word| word.trim_matches(['-', '_', '.']))
        .filter(|word| word.len() <= crate::TicketId::MAX_BYTES && word.contains(char::is_alphabetic))
        .filter(|word| word.contains(|c: char| c.is_ascii_digit() || c == '-' || c == '_'))
}

/// The known name that a misspelt one most likely stands for.
pub fn nearest<'a>(text: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let text = clip(text, 200).to_lowercase();
    known.into_iter().min_by_key(|name| strsim::damerau_levenshtein(&text, &name.to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_respects_characters() {
        assert_eq!(clip("ééé", 3), "é…");
        assert_eq!(tail("ééé", 3), "…é");
        assert_eq!(one_line(" a\n\x1b b "), "a b");
    }

    #[test]
    fn ids_are_found_whole() {
        let words: Vec<_> = id_like_words("See [FF-BE008-001], then TASK-VIB-001. Not 02-01 or plain words.").collect();
        assert_eq!(words, ["FF-BE008-001", "TASK-VIB-001"]);
    }
}
