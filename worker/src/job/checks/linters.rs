//! Tells the checks that judge a text's form from those that run it. A tree that mixes two versions need not be tidy.

use std::sync::LazyLock;

use regex::Regex;

static LINTER: LazyLock<Regex> = LazyLock::new(|| {
    let runner = r"(\S*(cargo|go|npx|python3?|uvx?|poetry|pnpm|npm|yarn|bun|make|just|run|exec|-m|-s|--silent) +)*";
    let tools = "biome|black|clippy|eslint|flake8|fmt|format|gofmt|golangci-lint|isort|lint|mypy|pre-commit|prettier|\
                 pylint|pyright|rubocop|ruff|rustfmt|staticcheck|tsc --noEmit|typecheck|vet";
    Regex::new(&format!(r"^{runner}(\S*/)?({tools})(:\S+)?( [^;|&\n]*)?$")).expect("the pattern is valid")
});

/// Returns the command without its linters, formatters and type checkers, or none if it has nothing else.
pub(super) fn without_linters(command: &str) -> Option<String> {
    let parts: Vec<_> = command.split("&&").map(str::trim).collect();
    let is_linter = |part: &str| LINTER.is_match(part) && !part.split(' ').any(|word| word == "test");
    // An open quote or a bracket shows that an `&&` is not at the top of the command.
    let is_plain = |part: &&str| shlex::split(part).is_some() && !part.contains(['(', ')', '{', '}', '\n', ';', '|']);
    if !parts.iter().all(is_plain) || !parts.iter().any(|part| is_linter(part)) {
        return Some(command.to_owned());
    }
    let rest: Vec<_> = parts.into_iter().filter(|part| !is_linter(part)).collect();
    (!rest.is_empty()).then(|| rest.join(" && "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_runs_no_test_is_left_out() {
        for (command, rest) in [
            ("cargo fmt --check && cargo clippy -- -D warnings && cargo test", Some("cargo test")),
            ("uv run ruff check tests", None),
            (".venv/bin/python -m mypy .", None),
            ("npm run lint:js", None),
            ("make lint test", Some("make lint test")),
            ("pytest tests/lint", Some("pytest tests/lint")),
            ("ruff check; pytest", Some("ruff check; pytest")),
            ("sh -c 'a && ruff check && b'", Some("sh -c 'a && ruff check && b'")),
        ] {
            assert_eq!(without_linters(command).as_deref(), rest, "{command}");
        }
    }
}
