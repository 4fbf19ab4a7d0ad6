//! The clients of Linear and GitHub, and their keys.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use tokio::sync::{Mutex, Semaphore};
use woodward_proto::{SETTINGS_FILE, Service};
use woodward_tracker::{GitHub, Linear, Tracker};

use crate::{
    error::{Error, Result},
    project::live::LiveProject,
};

const PARALLEL_WRITES: usize = 4;

/// The error is the reason, for a person.
pub(crate) type TrackerResult<T> = Result<T, String>;

pub(crate) struct Trackers {
    pub(super) live: Arc<LiveProject>,
    linear: Option<Linear>,
    github: Option<GitHub>,
    pub(super) seen: BTreeMap<Service, Mutex<PolledIssues>>,
    pub(super) writes: Semaphore,
    /// Fetches, pushes and merges take turns at this lock.
    pub(super) remote: Mutex<()>,
}

#[derive(Default)]
pub(crate) struct PolledIssues {
    pub(super) polls: u64,
    /// The version of each issue that the core has judged.
    pub(super) versions: HashMap<String, String>,
}

impl Trackers {
    pub fn new(live: Arc<LiveProject>) -> Result<Self> {
        let settings = &live.project.settings;
        let unusable = |cause: woodward_tracker::TrackerError| Error::usage(cause.to_string());
        let (services, backoff) = (settings.services.clone(), settings.policy.retry_backoff);
        let linear =
            services.linear.map(|linear| Linear::new(linear, &key(Service::Linear)?, backoff).map_err(unusable));
        let github =
            services.github.map(|github| GitHub::new(github, &key(Service::GitHub)?, backoff).map_err(unusable));
        if github.is_some() {
            woodward_process::withhold(Service::GitHub.key_variable());
        }
        Ok(Self {
            linear: linear.transpose()?,
            github: github.transpose()?,
            seen: Service::ALL.map(|service| (service, Mutex::default())).into(),
            writes: Semaphore::new(PARALLEL_WRITES),
            remote: Mutex::new(()),
            live,
        })
    }

    pub(super) fn github(&self) -> TrackerResult<&GitHub> {
        self.github.as_ref().ok_or_else(|| format!("{SETTINGS_FILE} has no [github]"))
    }

    pub(super) fn tracker(&self, service: Service) -> TrackerResult<Tracker<'_>> {
        match service {
            Service::Linear => {
                self.linear.as_ref().map(Tracker::Linear).ok_or_else(|| format!("{SETTINGS_FILE} has no [linear]"))
            }
            Service::GitHub => self.github().map(Tracker::GitHub),
        }
    }
}

pub(crate) fn key(service: Service) -> Result<String> {
    let variable = service.key_variable();
    std::env::var(variable).ok().filter(|key| !key.trim().is_empty()).ok_or_else(|| {
        Error::usage(format!("{SETTINGS_FILE} sets up {service}, and {variable} is not set"))
            .with_hint(format!("export {variable} with a key that may read and write issues"))
    })
}

/// Masks GitHub's token, since git may quote a remote's URL that holds it.
pub(crate) fn without_token(text: &str) -> String {
    key(Service::GitHub).map_or_else(|_| text.to_owned(), |token| text.replace(token.trim(), "[key]"))
}

pub(crate) fn reason(cause: woodward_tracker::TrackerError) -> String {
    cause.to_string()
}
