//! What agents, `setup` and checks find in their environment, and what they must not.

use std::{env, ffi::OsString, path::Path};

use woodward_process::withheld_variables;
use woodward_proto::{Address, Assignment, AttemptDir, CHECKOUT_VARIABLE};

/// Marks every process under a worker, with the worker's id.
pub(crate) const WORKER: &str = "WOODWARD_WORKER";
pub(crate) const PACKET: &str = "WOODWARD_PACKET";
pub(crate) const SOCKET: &str = "WOODWARD_SOCKET";

/// What lets a worker speak to the coordinator.
pub(crate) struct Credentials {
    pub token: String,
    pub nats_url: String,
}

/// Reads the credentials, and removes from this process all that no child may see. That covers git's hooks and filters
/// as well as agents.
pub(crate) fn take_credentials(secret_env: &[String]) -> Credentials {
    let credentials = Credentials {
        token: env::var(AttemptDir::TOKEN_VARIABLE).unwrap_or_default(),
        nats_url: env::var(Address::NATS_URL_VARIABLE).unwrap_or_default(),
    };
    for name in withheld_variables().into_iter().chain(secret_env.iter().map(OsString::from)) {
        // SAFETY: the worker calls this as it starts, while it has one thread.
        #[allow(unsafe_code)]
        unsafe {
            env::remove_var(name);
        }
    }
    credentials
}

pub(crate) type Variables = Vec<(String, OsString)>;

/// Returns what every command of this worker is told.
pub(crate) fn common(assignment: &Assignment) -> Variables {
    let always = [
        (WORKER, assignment.worker_id.to_string()),
        ("WOODWARD_TICKET", assignment.ticket_id.to_string()),
        ("WOODWARD_ROLE", assignment.role.to_string()),
        ("WOODWARD_STAGE", assignment.stage.to_string()),
        ("WOODWARD_PORT", assignment.port.to_string()),
    ];
    let trace = assignment.traceparent.clone().map(|parent| ("TRACEPARENT", parent));
    let texts = always.into_iter().chain(trace).map(|(name, value)| (name, value.into()));
    let checkout = (CHECKOUT_VARIABLE, assignment.site.checkout.clone().into());
    texts.chain([checkout]).map(|(name, value)| (name.to_owned(), value)).collect()
}

/// Returns the variables that activate the worktree's own Python environment.
pub(crate) fn activation(worktree: &Path) -> Variables {
    woodward_process::python::activation(worktree).into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}
