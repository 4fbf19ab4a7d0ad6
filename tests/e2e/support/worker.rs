//! A project's live workers, as `ps` shows them.

use std::{fs, path::PathBuf};

use rustix::process::{Pid, Signal, kill_process};
use woodward_proto::AttemptDir;

use super::{Project, text, wait_for_some};

pub struct Worker {
    pub id: String,
    pub pid: Pid,
    pub dir: AttemptDir,
}

impl Worker {
    /// `kill -9` of the worker alone. Whether it was still there.
    pub fn kill(&self) -> bool {
        kill_process(self.pid, Signal::KILL).is_ok()
    }

    /// The most memory that it has held so far, in bytes.
    pub fn peak_memory(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid.as_raw_pid())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024
    }
}

impl Project {
    pub fn workers(&self) -> Vec<Worker> {
        let worker = |(pid, line): (Pid, String)| {
            let (id, dir) =
                line.split_once(" worker ").filter(|(id, _)| id.contains("Worker-") && !id.contains(' '))?;
            Some(Worker { id: id.to_owned(), pid, dir: AttemptDir(PathBuf::from(dir.trim_end())) })
        };
        let mut workers: Vec<_> = self.scratch.processes().into_iter().filter_map(worker).collect();
        // Between fork and exec, a worker's child looks like the worker.
        workers.retain(|worker| {
            let identity = fs::read(worker.dir.process()).unwrap_or_default();
            serde_json::from_slice::<super::Value>(&identity).is_ok_and(|id| id["pid"] == worker.pid.as_raw_pid())
        });
        workers
    }

    /// The worker of the ticket's latest implementer, which must be waiting at a gate.
    #[track_caller]
    pub fn implementer(&self, ticket: &str) -> Worker {
        let packet = self.packets(ticket, "Backend").pop().expect("no agent has started");
        let id = text(&packet["worker_id"]);
        wait_for_some(format!("the process of {id}"), || self.workers().into_iter().find(|worker| worker.id == id))
    }
}
