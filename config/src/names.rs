//! The names of roles and states in a workflow.

use std::collections::BTreeSet;

use woodward_proto::{Role, SETTINGS_FILE, Stage, clip, nearest, state};

use crate::reader::TomlField;

pub(crate) fn read_role(field: &TomlField, own_roles: &BTreeSet<Role>) -> Option<Role> {
    let name = field.text()?;
    let role = Role::recognise(&name, own_roles);
    if role.is_none() {
        let known: Vec<_> = Role::built_in().chain(own_roles.iter().cloned()).collect();
        let near = nearest(&name, known.iter().map(Role::as_str)).unwrap_or_default();
        let hint = format!("did you mean `{near}`? A new role goes in `roles` in {SETTINGS_FILE}");
        field.error(format!("unknown role `{}`", clip(&name, 60)), hint);
    }
    role
}

/// Returns why a state cannot have this name beside those stages, and the hint.
pub(crate) fn name_fault(name: &str, others: &[Stage]) -> Option<(&'static str, &'static str)> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if name.is_empty() || name.len() > 48 || !name.chars().all(is_word) {
        Some(("has an invalid name", "use up to 48 letters, digits, _ and -"))
    } else if state::RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(name)) {
        Some(("has a reserved name", "every workflow has this state already: rename or remove the stage"))
    } else {
        let is_taken = others.iter().any(|other| other.name.as_str().eq_ignore_ascii_case(name));
        is_taken.then_some(("has the name of an earlier stage", "rename one of them"))
    }
}
