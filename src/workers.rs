//! The workers on this machine, as their own files tell of them. They outlive a coordinator, so commands need this
//! while none runs.

use std::time::Duration;

use tokio::time::{Instant, sleep};
use woodward_coordinator::Project;
use woodward_process::{ProcessId, Signal};
use woodward_proto::WorkerRow;

/// How long a worker has to end its agent and save the work.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(25);

/// Returns the worker's process, if it lives on this machine.
pub fn process(project: &Project, worker: &WorkerRow) -> Option<ProcessId> {
    woodward_coordinator::worker_process(project, &worker.id)
}

/// Ends workers that the log has fenced off, and says how many were still running. The next coordinator reads what they
/// leave.
pub async fn end(project: &Project, workers: &[WorkerRow]) -> usize {
    let running = workers.iter().filter_map(|worker| process(project, worker));
    let running: Vec<_> = running.filter(|process| process.signal(Signal::Term)).collect();
    let deadline = Instant::now() + PATIENCE;
    for process in &running {
        while process.is_alive() && Instant::now() < deadline {
            sleep(POLL).await;
        }
        process.signal(Signal::Kill);
    }
    running.len()
}
