//! Warns of names that are nearly a field's, or that sound as if they should be read.

use woodward_proto::clip;

use crate::{
    collector::Collector,
    field::{Field, squash},
};

/// Warns of a key, a column or a label that is not read, if its name suggests dependencies or paths.
pub(crate) fn check_unread(name: &str, line: usize, collector: &mut Collector) {
    let squashed = squash(name).replace("profiles", "");
    let has = |parts: &[&str]| parts.iter().any(|part| squashed.contains(part));
    let hint = if has(&["depend", "block", "prereq", "predecessor", "issuelinks", "waitingon", "waitingfor", "waitson"])
        || ["requires", "needs", "after", "waitsfor"].contains(&squashed.as_str())
    {
        r#"if it holds dependencies, give them as the ticket's "Depends On" or "Blocks""#
    } else if has(&["files", "paths"]) || ["touches", "modifies", "scope"].contains(&squashed.as_str()) {
        r#"if the ticket changes these, give them as its "File Paths""#
    } else {
        return;
    };
    collector.warn(line, format!("{:?} is not read as a field", clip(name, 60)), hint);
}

/// Finds the field of this name or, with a warning, the one that it resembles.
pub(crate) fn recognise_field(name: &str, line: usize, collector: &mut Collector) -> Option<Field> {
    Field::named(name).or_else(|| {
        let field = Field::resembling(name)?;
        let message = format!("unknown field {:?} is read as {:?}", clip(name, 60), field.name());
        collector.warn(line, message, format!("spell it {:?}, or give it a name unlike that", field.name()));
        Some(field)
    })
}
