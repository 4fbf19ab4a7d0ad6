//! What must hold when a round is over. It is judged by git and by the agents' own notes, not by the log alone.

use std::collections::BTreeSet;

use super::Tally;
use crate::support::*;

/// What Woodward told its user during a round.
#[derive(Default)]
pub struct Promises {
    /// Those that `add`, or a JetStream stream, acknowledged.
    pub tickets: Vec<String>,
    /// Workers that were killed before they had saved a result, or that ran on a full disk. Only their work may be
    /// done again.
    pub harmed: BTreeSet<String>,
    /// The longest log that a reader was shown.
    log: Vec<Value>,
}

impl Promises {
    #[track_caller]
    pub fn keep_log(&mut self, Log(shown): Log) {
        for (before, now) in self.log.iter().zip(&shown) {
            assert_eq!(before, now, "a record changed after a reader had seen it");
        }
        if shown.len() > self.log.len() {
            self.log = shown;
        }
    }

    pub fn last_logged_ticket(&self) -> Option<&str> {
        self.log.iter().rfind(|record| record["event"] == "TICKET_ADDED").map(|record| text(&record["ticket_id"]))
    }

    pub fn audit(mut self, project: &Project, tally: &mut Tally) {
        let log = project.log();
        assert!(log.0.len() >= self.log.len(), "records are lost");
        self.keep_log(Log(log.0.clone()));
        project.woodward(&["verify"]).ok();

        let board = project.board();
        let ids: Vec<_> = items(&board["tickets"]).iter().map(|row| text(&row["id"])).collect();
        for id in &self.tickets {
            assert!(ids.contains(&id.as_str()), "{id} was acknowledged, and is lost");
        }
        let (git, checked) = (project.git(), project.note("checked"));
        git.assert_landed(&ids);
        git.assert_tidy();
        for row in items(&board["tickets"]) {
            let id = text(&row["id"]);
            let commit = git.commit_of(id);
            assert_eq!(row["commit"], commit, "the commit of {id}");
            assert_eq!(project.read(&format!("{id}.txt")), format!("{id}\n"));
            let tree = git.run(&["rev-parse", &format!("{commit}^{{tree}}")]);
            assert!(checked.contains(&tree), "{id} landed a tree that no check ran on");
            log.only(event("TICKET_LANDED").of(id));
            for role in ["Backend", "QA", "Validator", "Documentation", "CIReviewer"] {
                self.audit_runs(&project.packets(id, role), &log, tally);
            }
        }
        assert_eq!(project.note("twins"), "", "two live agents on one stage");
        log.assert_none(event("REWORK_REQUESTED"));
        tally.add("tickets landed", ids.len());
        tally.add("records", log.0.len());
    }

    /// The runs of one role on one ticket.
    fn audit_runs(&self, packets: &[Value], log: &Log, tally: &mut Tally) {
        for (index, packet) in packets.iter().enumerate() {
            let (worker, is_last) = (text(&packet["worker_id"]), index + 1 == packets.len());
            if !self.harmed.contains(worker) {
                assert!(is_last, "the finished run of {worker} was repeated");
                for name in ["PROGRESS_UPDATE", "TASK_COMPLETED"] {
                    log.only(event(name).with("worker_id", worker));
                }
            }
            tally.add("agent runs", 1);
            tally.add("agent runs done again, because their own worker was hit", usize::from(!is_last));
        }
    }
}
