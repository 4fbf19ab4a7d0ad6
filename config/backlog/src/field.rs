//! The fields of a ticket, and the names that they go by in any format.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Field {
    Id,
    Title,
    Description,
    Owner,
    /// The type stands in for the owner where it names a role.
    Type,
    Priority,
    Effort,
    Status,
    /// The stage overrules the status.
    Stage,
    TouchesUi,
    ChangesTests,
    Workflow,
    DependsOn,
    Blocks,
    Paths,
    Inputs,
    Resources,
    Verify,
    Criteria,
    Tags,
}

/// The proper name of each field, and its other names as [`squash`] leaves them.
const NAMES: &[(Field, &str, &[&str])] = &[
    (Field::Id, "ID", &["ticketid", "taskid", "issuekey"]),
    (Field::Title, "Title", &[]),
    (Field::Description, "Description", &[]),
    (Field::Owner, "Owner", &["owners", "role"]),
    (Field::Type, "Type", &["issuetype"]),
    (Field::Priority, "Priority", &["prio"]),
    (Field::Effort, "Effort", &["estimate", "estimatedeffort", "estimatedtime", "storypoints"]),
    (Field::Status, "Status", &["state"]),
    (Field::Stage, "Stage", &[]),
    (Field::TouchesUi, "UI Touching", &["touchesui"]),
    (Field::ChangesTests, "Changes Tests", &[]),
    (Field::Workflow, "Workflow", &[]),
    (
        Field::DependsOn,
        "Depends On",
        &[
            "dependencies",
            "dependency",
            "depends",
            "deps",
            "dependenton",
            "dependsupon",
            "blockedby",
            "isblockedby",
            "predecessors",
        ],
    ),
    (Field::Blocks, "Blocks", &["blocking"]),
    (
        Field::Paths,
        "File Paths",
        &[
            "files",
            "file",
            "filepath",
            "paths",
            "path",
            "filestochange",
            "filestomodify",
            "filestocreate",
            "filestocreatemodify",
            "filestoedit",
            "filesmodified",
            "fileschanged",
            "filestouched",
            "filesaffected",
            "affectedfiles",
            "filestoupdate",
            "filestodelete",
            "newfiles",
            "modifiedfiles",
            "changedfiles",
        ],
    ),
    (Field::Inputs, "Inputs", &["inputfiles"]),
    (Field::Resources, "Resources", &["resource"]),
    (Field::Verify, "Verify", &["verifycommand", "verifycommands"]),
    (Field::Criteria, "Acceptance Criteria", &["criteria", "acceptance", "definitionofdone"]),
    (Field::Tags, "Tags", &["tag", "labels", "label"]),
];

/// Real words that lie as close to a field's name as a slip of the finger does.
const NOT_SLIPS: &[&str] = &[
    "fixes",
    "filed",
    "fails",
    "stats",
    "states",
    "stages",
    "input",
    "types",
    "blocked",
    "dependents",
    "estimated",
    "changedtests",
];

/// Returns a name without case, spacing or punctuation.
pub(crate) fn squash(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Returns whether a squashed name is a known one, but for a slip of the finger.
pub(crate) fn is_slip(name: &str, known: &str) -> bool {
    let slips = if name.len() < 9 { 1 } else { 2 };
    known.len().abs_diff(name.len()) <= slips && strsim::osa_distance(known, name) <= slips
}

impl Field {
    pub fn named(name: &str) -> Option<Self> {
        let name = squash(name);
        let is_proper = |proper: &str| proper.bytes().filter(|b| *b != b' ').map(|b| b | 0x20).eq(name.bytes());
        NAMES.iter().find(|(_, proper, others)| is_proper(proper) || others.contains(&&*name)).map(|row| row.0)
    }

    /// Returns the field that an unknown name is probably a misspelling of.
    pub fn resembling(name: &str) -> Option<Self> {
        // A name may have a note, as in `Depends On (hard)`.
        if let Some(field) = name.split_once('(').and_then(|(name, _)| Self::named(name)).filter(|f| f.is_binding()) {
            return Some(field);
        }
        let name = squash(name);
        if !(4..32).contains(&name.len()) || NOT_SLIPS.contains(&&*name) {
            return None;
        }
        let is_near = |known: &str| known.len() > 4 && is_slip(&name, known);
        let row =
            NAMES.iter().find(|(_, proper, others)| is_near(&squash(proper)) || others.iter().any(|o| is_near(o)));
        row.map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        NAMES.iter().find(|row| row.0 == self).map_or("", |row| row.1)
    }

    #[cfg(test)]
    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.iter().map(|row| row.0)
    }

    /// Returns whether JSON may give the field as an array.
    pub fn takes_many(self) -> bool {
        self.is_list() || matches!(self, Self::Owner | Self::Description)
    }

    /// Returns whether the field holds yes or no.
    pub fn is_flag(self) -> bool {
        matches!(self, Self::TouchesUi | Self::ChangesTests)
    }

    pub fn is_list(self) -> bool {
        self.is_binding() || matches!(self, Self::Criteria | Self::Tags)
    }

    /// Returns whether losing the field would let work start too early, stray or go unchecked.
    pub fn is_binding(self) -> bool {
        matches!(self, Self::DependsOn | Self::Blocks | Self::Paths | Self::Inputs | Self::Resources | Self::Verify)
    }
}
