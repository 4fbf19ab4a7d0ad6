//! Keeps the settings of a host in step with the cluster.

use std::sync::{Mutex, PoisonError};

use woodward_config::{Occasion, Settings};
use woodward_proto::Timestamp;

use crate::project::{Project, reload::fetch_and_read};

/// A host's settings, and the time of the last `reload` that they reflect.
#[derive(Default)]
pub(crate) struct HostSettings(Mutex<Option<(Settings, Timestamp)>>);

impl HostSettings {
    /// Gives the settings for an attempt, and reads them again after a `reload`. The call blocks.
    pub fn for_attempt(&self, project: &Project, target: &str, reloaded_at: Option<Timestamp>) -> Settings {
        let mut own = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (settings, as_of) = own.get_or_insert_with(|| (project.settings.clone(), project.opened_at));
        if let Some(time) = reloaded_at.filter(|time| time > as_of) {
            match fetch_and_read(project, target) {
                Ok(read) => {
                    settings.revise(read, Occasion::Reload);
                    *as_of = time;
                }
                Err(error) => tracing::warn!("this host's earlier settings stay in force: {}", error.in_full()),
            }
        }
        settings.clone()
    }
}
