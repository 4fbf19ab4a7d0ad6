//! Adds to an agent's briefing what only the worker can know.

use woodward_git::{Repo, Workspace};
use woodward_proto::{Briefing, Packet, PathPattern, Scope, clip};

use crate::{attempt::AttemptContext, step::git};

const MAX_PATCH_BYTES: usize = 96 * 1024;

/// Returns the briefing, with what is known only once the worktree is ready.
pub(super) fn on_site(briefing: &Briefing, workspace: &Workspace) -> Briefing {
    let mut briefing = briefing.clone();
    let packet: &mut Packet = &mut briefing.packet;
    packet.worktree = workspace.path().to_owned();
    packet.base = Some(workspace.base().clone());
    let conflicts = workspace.conflicts();
    widen(&mut packet.scope, conflicts);
    if conflicts.iter().any(|file| !packet.feedback.last().is_some_and(|feedback| feedback.contains(file))) {
        let notice = format!(
            "The work was moved to a newer base, and these files are in conflict: {}. You may edit them. Keep what \
             both sides meant, and remove every conflict marker.",
            conflicts.join(", ")
        );
        packet.feedback.push(notice.clone());
        tell(&mut briefing, "Conflicts", &notice);
    }
    if !workspace.taken_in().is_empty() {
        let files = workspace.taken_in().join(", ");
        let notice = format!("A person has committed to the ticket's branch. Keep their changes to: {files}.");
        tell(&mut briefing, "A person's changes", &notice);
        briefing.packet.feedback.push(notice);
    }
    briefing
}

/// Adds a section to whichever prompt the agent will get.
pub(super) fn tell(briefing: &mut Briefing, heading: &str, text: &str) {
    for prompt in briefing.follow_up.iter_mut().chain([&mut briefing.prompt]) {
        *prompt += &format!("\n## {heading}\n\n{text}\n");
    }
}

pub(super) fn widen(scope: &mut Scope, more: &[String]) {
    if let Scope::Paths(paths) = scope {
        paths.extend(more.iter().filter_map(|path| PathPattern::parse(path).ok()));
    }
}

/// Shows a reviewer what has changed since its last review.
pub(super) async fn add_delta(attempt: &AttemptContext, briefing: &mut Briefing) {
    let Some((old, new)) = briefing.packet.team.reviewed.clone().zip(attempt.assignment.work.clone()) else { return };
    let checkout = attempt.assignment.site.checkout.clone();
    let patch = git("find the delta", move || Repo::discover(&checkout)?.delta(&old, &new)).await.ok();
    let patch = patch.map(|patch| clip(&patch, MAX_PATCH_BYTES));
    let shown = match patch.as_deref() {
        None => "The earlier version is no longer in git, so review the whole change after all.".to_owned(),
        Some("") => "Nothing has changed.".to_owned(),
        // The patch is indented, so that nothing in a file can pass for its end.
        Some(patch) => patch.lines().map(|line| format!("    {line}\n")).collect(),
    };
    tell(briefing, "The change since the last review", &shown);
    briefing.packet.team.delta = patch;
}
