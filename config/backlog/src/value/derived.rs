//! Ids that are made from a title.

use woodward_proto::title_digest;

const DERIVED_PREFIX: &str = "TODO-";

/// Returns the id of a ticket that was written without one.
pub(crate) fn derived_id(title: &str) -> String {
    format!("{DERIVED_PREFIX}{}", title_digest(title).to_uppercase())
}

pub(crate) fn is_derived(id: &str) -> bool {
    id.strip_prefix(DERIVED_PREFIX).is_some_and(|rest| rest.len() == 8 && rest.bytes().all(|b| b.is_ascii_hexdigit()))
}
