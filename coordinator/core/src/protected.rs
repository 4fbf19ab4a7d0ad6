//! The files that are protected in every project: those that say what the work is, and how it is done and judged.

use woodward_proto::{JOURNAL_FILES, PathPattern, any_covers};

use crate::{Engine, state::TicketState};

/// Files and folders, from the repository's root.
const AT_THE_ROOT: &[&str] = &[
    ".woodward",
    ".github/agents",
    ".github/chatmodes",
    ".github/copilot-instructions.md",
    ".github/governance",
    ".github/instructions",
    ".github/prompts",
    ".github/skills",
    ".github/actions",
    ".github/workflows",
    ".appveyor.yml",
    ".azure-pipelines",
    ".buildkite",
    ".circleci",
    ".cirrus.yml",
    ".drone.yml",
    ".forgejo/workflows",
    ".gitea/workflows",
    ".gitlab-ci.yml",
    ".gitlab/ci",
    ".travis.yml",
    ".woodpecker",
    ".woodpecker.yaml",
    ".woodpecker.yml",
    "appveyor.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
];
/// Names that count in any folder.
const ANYWHERE: &[&str] = &[
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.local.md",
    "CLAUDE.md",
    "GEMINI.md",
    "Jenkinsfile",
    ".agents",
    ".claude",
    ".clinerules",
    ".codex",
    ".cursor",
    ".cursorrules",
    ".gemini",
    ".mcp.json",
    ".windsurf",
    ".windsurfrules",
];
/// The endings of the files that are read in a backlog's folder.
const BACKLOG_ENDINGS: &[&str] = &[".md", ".markdown", ".txt", ".json", ".jsonl", ".ndjson", ".csv", ".tsv"];

/// Whether the file is Woodward's own, instructs agents or defines CI.
pub(crate) fn sets_rules(file: &str) -> bool {
    let is_under = |path: &&str| file.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    AT_THE_ROOT.iter().any(is_under) || file.split('/').any(|name| ANYWHERE.contains(&name))
}

/// Whether the path is such a file, or a folder where they belong.
pub(crate) fn may_set_rules(path: &PathPattern) -> bool {
    sets_rules(path.as_str()) || AT_THE_ROOT.iter().any(|own| path.covers(own))
}

impl Engine {
    /// Whether a change to the file could add, edit or tick off a ticket.
    fn is_backlog(&self, file: &str) -> bool {
        let lower = file.to_lowercase();
        // Of GSD's planning folder only the plans are read, and the summaries that mark them as done.
        let is_planning = lower.split('/').any(|name| name == ".planning");
        let endings = if is_planning { &["plan.md", "summary.md"] } else { BACKLOG_ENDINGS };
        let is_read = endings.iter().any(|ending| lower.ends_with(ending)) && !JOURNAL_FILES.contains(&file);
        self.state.backlog_files.holds_any(file)
            || self.policy.backlog.iter().any(|path| path.is_exactly(file))
            || (is_read && any_covers(&self.policy.backlog, file))
    }

    pub(crate) fn may_be_backlog(&self, path: &PathPattern) -> bool {
        let named = self.policy.backlog.iter().map(PathPattern::as_str);
        self.is_backlog(path.as_str()) || named.chain(self.state.backlog_files.all()).any(|file| path.covers(file))
    }

    /// Whether the file is the backlog's, and not this ticket's to change. To name it is not enough where it holds others.
    pub(crate) fn is_barred_backlog(&self, ticket: &TicketState, file: &str) -> bool {
        let own = &ticket.ticket;
        let is_own = || {
            let expected = own.expects.iter().map(|expected| &expected.path);
            own.paths.iter().chain(expected).any(|path| path.is_exactly(file))
                || self.report_files(ticket).iter().any(|path| path.is_exactly(file))
                || self.hand_off_paths(ticket).is_some_and(|folder| folder.covers(file))
                || own.mockup_path() == file
        };
        let holds_others = match self.state.backlog_files.holds_any(file) {
            true => self.state.backlog_files.holds_other_than(file, &own.id),
            false => self.policy.backlog.iter().any(|path| path.is_exactly(file)),
        };
        holds_others || (self.is_backlog(file) && !is_own())
    }
}
