//! Takes up edits to the settings while a coordinator or a host runs. The files change under `git stash` as they do under
//! an editor, so only `reload` loosens a rule.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::Path,
    time::{Duration, Instant, SystemTime},
};

use woodward_config::{Deferred, Occasion, Settings};
use woodward_git::Remote;
use woodward_proto::{Oid, Policy, SETTINGS_FILE, Submission, Timestamp};

use super::{Project, check_agents, live::LiveProject, load_settings};
use crate::error::Result;

/// After so long, a lock on the index is stale, and a staged edit is no step of a switch.
const LONGEST_SWITCH: Duration = Duration::from_secs(10);
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(200);

/// A stamp changes whenever the settings file or the checkout's branch does.
type SettingsStamp = [Option<(u64, u64, Option<SystemTime>)>; 2];

fn stamp(project: &Project) -> SettingsStamp {
    let of = |path: &Path| fs::metadata(path).ok().map(|file| (file.ino(), file.len(), file.modified().ok()));
    [of(&project.root.join(SETTINGS_FILE)), of(&project.repo.common_dir().join("HEAD"))]
}

/// The watch starts with no stamp, so that an edit made while the coordinator was starting counts too.
#[derive(Default)]
pub(crate) struct SettingsWatch {
    /// The target's tip, as the last survey found it.
    pub target_tip: Option<Oid>,
    seen: Option<(SettingsStamp, Option<Oid>)>,
    /// When git was first and last found at work on the checkout.
    switching: Option<(Instant, Instant)>,
    said: Vec<String>,
}

impl SettingsWatch {
    /// Gives the new policy, if an edit applies. While there is no edit, a call costs two `stat`s.
    pub fn poll(&mut self, live: &LiveProject) -> Option<Policy> {
        let now = (stamp(&live.project), self.target_tip.clone());
        if self.seen.as_ref() == Some(&now) || self.switching.is_some_and(|(_, last)| last.elapsed() < LOOK_AGAIN_AFTER)
        {
            return None;
        }
        let old = live.settings();
        let mut new = Settings::clone(&old);
        let warnings = match read(&live.project, &live.target) {
            Ok(edited) => explain(&new.revise(edited, Occasion::Edit)),
            Err(error) => vec![format!("the earlier settings stay in force: {}", error.in_full())],
        };
        // In the midst of a switch, the file may be another branch's although HEAD still names the target.
        let since = self.switching.take().map_or_else(Instant::now, |(first, _)| first);
        if (new != *old || warnings != self.said)
            && since.elapsed() < LONGEST_SWITCH
            && (live.project.repo.may_be_switching(SETTINGS_FILE).unwrap_or(false) || stamp(&live.project) != now.0)
        {
            self.switching = Some((since, Instant::now()));
            return None;
        }
        warnings.iter().filter(|warning| !self.said.contains(warning)).for_each(|warning| tracing::warn!("{warning}"));
        (self.seen, self.said) = (Some(now), warnings);
        let policy = (new.policy != old.policy).then(|| new.policy.clone());
        live.set_settings(new);
        policy
    }
}

/// Puts all that can change in force. Gives the policy, and what there is to say of the rest.
pub(crate) fn apply(live: &LiveProject, read: Settings) -> (Policy, Vec<String>) {
    let mut settings = Settings::clone(&live.settings());
    let notes = explain(&settings.revise(read, Occasion::Reload));
    let policy = settings.policy.clone();
    live.set_settings(settings);
    (policy, notes)
}

/// Applies the cluster's last `reload` for a standby that takes over, unless the standby has started since.
pub(crate) fn catch_up(live: &LiveProject, reloaded_at: Option<Timestamp>) -> Option<Policy> {
    let is_owed = live.project.is_cluster() && reloaded_at > Some(live.project.opened_at);
    let read = is_owed.then(|| fetch_and_read(&live.project, &live.target))?;
    let read = read.inspect_err(|error| tracing::warn!("the earlier settings stay in force: {}", error.in_full()));
    Some(apply(live, read.ok()?).0)
}

/// Gives each ticket its workflow as it is in force here, since `add` has read the files for itself. Says so if they differ.
pub(crate) fn pin_workflows(settings: &Settings, submissions: &mut [Submission]) -> Option<&'static str> {
    let (mut known, mut has_differed) = (std::collections::HashMap::new(), false);
    for Submission { ticket, workflow, .. } in submissions {
        let name = &ticket.workflow;
        let in_force = known.entry(name.clone()).or_insert_with(|| settings.workflow_as_read(name.as_deref()));
        if let Some(in_force) = in_force.as_ref().filter(|in_force| *in_force != workflow) {
            (*workflow, has_differed) = (in_force.clone(), true);
        }
    }
    has_differed.then_some("the edited workflow does not count yet: run `woodward reload`, then add the tickets again")
}

/// Reads the settings as the files have them or, in a cluster, as they were last pushed.
pub(crate) fn fetch_and_read(project: &Project, target: &str) -> Result<Settings> {
    if let Some(cluster) = &project.settings.cluster {
        Remote::open(&project.repo, &cluster.remote)?.fetch_target(target)?;
    }
    read(project, target)
}

fn read(project: &Project, target: &str) -> Result<Settings> {
    let mut settings = match project.target_files(target).settings()? {
        Some((mut loaded, _)) => {
            // The checkout chose the target, whatever the target's own file says.
            loaded.settings.target.clone_from(&project.settings.target);
            loaded.settings
        }
        None => load_settings(&project.root)?.settings,
    };
    // The NATS address stays, and may have come from the command line.
    settings.nats_url.clone_from(&project.settings.nats_url);
    project.check_hidden_tests(&settings)?;
    check_agents(&settings).map(|()| settings)
}

fn explain(Deferred { until_reload, until_restart }: &Deferred) -> Vec<String> {
    let say = |names: &[String], when| {
        (!names.is_empty()).then(|| format!("the change to {} applies {when}", names.join(", ")))
    };
    let reload = say(until_reload, "only after `woodward reload`, since it may loosen the rules");
    reload.into_iter().chain(say(until_restart, "only when the coordinator starts again")).collect()
}
