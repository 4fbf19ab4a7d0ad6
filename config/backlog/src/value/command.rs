//! The shell commands of a Verify field.

use woodward_proto::clip;

use super::{ValueProblem, markup::is_joiner};

const ONE_A_LINE: &str = "put each command in backticks, on a line of its own";

/// Returns the code spans that the text begins with or, if it begins with none, the whole text.
pub(crate) fn commands(text: &str, doubts: &mut Vec<ValueProblem>) -> Vec<String> {
    let mut rest = match text.split_once(' ') {
        Some((verb, rest)) if verb.trim_end_matches(':').eq_ignore_ascii_case("run") && rest.starts_with('`') => rest,
        _ => text,
    };
    let mut commands: Vec<String> = Vec::new();
    while let Some(start) = rest.find('`').filter(|&start| start == 0 || !commands.is_empty())
        && is_joiner(&rest[..start])
        && let opened = rest[start..].trim_start_matches('`')
        && let Some((command, after)) = opened.split_once(&rest[start..rest.len() - opened.len()])
    {
        commands.push(command.trim().trim_start_matches("$ ").to_owned());
        rest = after;
    }
    if commands.is_empty() {
        let is_sentence = text.split(' ').next().is_some_and(|word| {
            word.starts_with(char::is_uppercase) && word.chars().skip(1).all(char::is_lowercase) && word != text
        });
        if is_sentence || text.contains('`') {
            let message = format!("all of {:?} is run as a shell command", clip(text, 80));
            doubts.push(ValueProblem::warning(
                message,
                "put the command in backticks, and prose under Acceptance Criteria",
            ));
        }
        return vec![text.trim_start_matches("$ ").to_owned()];
    }
    if rest.contains('`') {
        doubts
            .push(ValueProblem::warning(format!("{:?} is a note, and is not run", clip(rest.trim(), 80)), ONE_A_LINE));
    }
    commands.retain(|command| !command.is_empty());
    commands
}
