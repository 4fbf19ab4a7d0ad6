//! Tells an echo of the prompt from the agent's own words. Many programs print their prompt before they answer. An
//! event in it, such as an example in the ticket or an author's words quoted to a reviewer, is not the agent's own.

/// Follows the output through the prompt, from the prompt's first line on.
pub(super) struct Echo {
    /// The prompt's lines, trimmed and without the blank ones.
    lines: Vec<String>,
    /// How many of those lines the output has just repeated.
    repeated: usize,
}

impl Echo {
    pub fn of(prompt: &str) -> Self {
        let lines = prompt.lines().map(|line| line.trim_ascii()).filter(|line| !line.is_empty());
        Self { lines: lines.map(str::to_owned).collect(), repeated: 0 }
    }

    /// Returns whether this line of output goes on repeating the prompt. The line may have a prefix, such as `> `.
    pub fn takes(&mut self, line: &[u8]) -> bool {
        let line = line.trim_ascii();
        let repeats = |index: usize| self.lines.get(index).is_some_and(|own| line.ends_with(own.as_bytes()));
        if repeats(self.repeated) {
            self.repeated += 1;
        } else if repeats(0) {
            self.repeated = 1;
        } else if self.repeated == self.lines.len() || line.iter().any(u8::is_ascii_alphanumeric) {
            self.repeated = 0;
        }
        self.repeated > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_repeat_from_the_prompts_start_is_an_echo() {
        for (output, own) in [
            ("You are QA.\n\nSend this:\nPASS\nFAIL", "FAIL"),
            ("user\n> You are QA.\n>\n> Send this:\n> PASS\r\nPASS", "user|PASS"),
            ("You are QA.\nI was told:\nSend this:\nPASS", "I was told:|Send this:|PASS"),
            ("PASS", "PASS"),
        ] {
            let mut echo = Echo::of("You are QA.\n\nSend this:\n  PASS\n");
            let kept: Vec<_> = output.split('\n').filter(|line| !echo.takes(line.as_bytes())).collect();
            assert_eq!(kept.join("|"), own, "{output}");
        }
    }
}
