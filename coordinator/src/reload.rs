//! Takes up edits to the settings while a coordinator runs.

use std::{fs, os::unix::fs::MetadataExt, path::Path, time::SystemTime};

use woodward_config::Settings;
use woodward_proto::{Policy, SETTINGS_FILE};

use crate::{
    Result,
    project::{check_agents, load_settings},
    shell::Shell,
};

/// Changes whenever the file does.
type Stamp = Option<(u64, u64, Option<SystemTime>)>;

/// It starts with no stamp, so that an edit made while the coordinator was starting counts too.
#[derive(Default)]
pub(crate) struct SettingsWatch {
    seen: Stamp,
}

impl SettingsWatch {
    /// The new policy, if the settings have changed. It costs one `stat` when they have not.
    pub fn poll(&mut self, shell: &Shell) -> Option<Policy> {
        let file = fs::metadata(shell.project.root.join(SETTINGS_FILE)).ok();
        let stamp = file.map(|file| (file.ino(), file.len(), file.modified().ok()));
        if std::mem::replace(&mut self.seen, stamp) == stamp {
            return None;
        }
        reload(shell).unwrap_or_else(|error| {
            tracing::warn!("the earlier settings stay in force: {}", error.in_full());
            None
        })
    }
}

/// The settings as the file now has them. The carrier stays, and may have come from the command line.
pub(crate) fn usable_settings(root: &Path, old: &Settings) -> Result<Settings> {
    let mut new = load_settings(root)?.settings;
    new.nats_url.clone_from(&old.nats_url);
    new.cluster.clone_from(&old.cluster);
    check_agents(&new).map(|()| new)
}

fn reload(shell: &Shell) -> Result<Option<Policy>> {
    let old = shell.settings();
    let mut new = usable_settings(&shell.project.root, &old)?;
    if (&new.project, &new.target, &new.state_dir, &new.worktree_dir)
        != (&old.project, &old.target, &old.state_dir, &old.worktree_dir)
    {
        tracing::warn!(
            "`project`, `target`, `state_dir` and `worktree_dir` change only when the coordinator starts again"
        );
    }
    new.project.clone_from(&old.project);
    if (&new.services, new.policy.delivery.lands_by_pull_request)
        != (&old.services, old.policy.delivery.lands_by_pull_request)
    {
        tracing::warn!("`land`, [linear] and [github] change only when the coordinator starts again");
    }
    new.services.clone_from(&old.services);
    new.policy.delivery.services.clone_from(&old.policy.delivery.services);
    new.policy.delivery.lands_by_pull_request = old.policy.delivery.lands_by_pull_request;
    let policy = (new.policy != old.policy).then(|| new.policy.clone());
    shell.set_settings(new);
    Ok(policy)
}
