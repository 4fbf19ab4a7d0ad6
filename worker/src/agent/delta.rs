//! Shows a reviewer what has changed since its last review.

use woodward_git::Repo;
use woodward_proto::{Briefing, clip};

use crate::{attempt::AttemptContext, job::git};

const MAX_PATCH_BYTES: usize = 96 * 1024;

pub(super) async fn add(attempt: &AttemptContext, briefing: &mut Briefing) {
    let Some((old, new)) = briefing.packet.team.reviewed.clone().zip(attempt.assignment.work.clone()) else { return };
    let checkout = attempt.assignment.site.checkout.clone();
    let patch = git("find the delta", move || Repo::discover(&checkout)?.delta(&old, &new)).await.ok();
    let patch = patch.map(|patch| clip(&patch, MAX_PATCH_BYTES));
    let shown = match patch.as_deref() {
        None => "The earlier version is no longer in git, so review the whole change after all.".to_owned(),
        Some("") => "Nothing has changed.".to_owned(),
        // Indented, so that nothing in a file can pass for the end of it.
        Some(patch) => patch.lines().map(|line| format!("    {line}\n")).collect(),
    };
    super::tell(briefing, "The change since the last review", &shown);
    briefing.packet.team.delta = patch;
}
