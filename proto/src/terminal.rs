//! Keeps programs' output from acting on the terminal of whoever reads it later.

use std::{iter::Peekable, str::Chars};

/// The text without anything that a terminal would obey: escape sequences, control characters and the marks that
/// reorder a line. Tabs and line ends stay.
pub fn plain(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut rest = text.chars().peekable();
    while let Some(character) = rest.next() {
        match character {
            '\x1b' => skip_sequence(&mut rest),
            '\n' | '\t' => shown.push(character),
            '\r' if rest.peek() == Some(&'\n') => shown.push(character),
            '\r' => shown.push(' '),
            _ if is_obeyed(character) => {}
            _ => shown.push(character),
        }
    }
    shown
}

pub fn is_obeyed(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Skips what follows an escape character. No sequence reaches past its line, so an open one cannot hide the rest.
fn skip_sequence(rest: &mut Peekable<Chars<'_>>) {
    let last_parameter = match rest.next_if(|c| "[]PX^_".contains(*c)) {
        Some('[') => '?',
        None => '/',
        Some(_) => {
            while rest.next_if(|c| !matches!(c, '\x07' | '\x1b' | '\n')).is_some() {}
            return;
        }
    };
    while rest.next_if(|c| (' '..=last_parameter).contains(c)).is_some() {}
    rest.next_if(char::is_ascii_graphic);
}
