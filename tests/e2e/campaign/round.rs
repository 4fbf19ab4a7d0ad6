//! One project under fire.

use std::{
    fs,
    path::Path,
    thread::sleep,
    time::{Duration, Instant},
};

use fastrand::Rng;

use super::{Tally, audit::Promises, broker::Broker};
use crate::support::*;

#[derive(Debug, Clone, Copy)]
pub enum Fault {
    Coordinator,
    /// The coordinator, at this step of a landing.
    Landing(&'static str),
    Worker,
    Broker,
    FullDisk,
}

/// Enough to keep a queue at every stage.
const OPEN_TICKETS: usize = 3;

/// It never fails, not even on a full disk, so any rework or second run is Woodward's doing.
const AGENT: &str = r#"alone
    send PROGRESS_UPDATE "\"current_step\": \"$WOODWARD_WORKER\""
    sleep 0.05
    [ "$task" = implement ] || { behave; exit; }
    until echo "$WOODWARD_TICKET" >"$WOODWARD_TICKET.txt"; do sleep 0.05; done
    artifacts="\"$WOODWARD_TICKET.txt\""
    report"#;

const CHECK: &str = r#"git rev-parse 'HEAD^{tree}' >>"$E2E_SCRATCH/notes/checked""#;

pub struct Round<'a> {
    rng: Rng,
    coordinator: Option<Running>,
    project: Project,
    broker: Option<Broker>,
    disk: Option<&'a Disk>,
    tally: &'a mut Tally,
    promises: Promises,
    tickets_made: usize,
    /// What the running coordinator may stop for: a fault that struck since it started.
    excuses: Vec<&'static str>,
}

impl<'a> Round<'a> {
    pub fn begin(rng: Rng, nats_server: Option<&Path>, disk: Option<&'a Disk>, tally: &'a mut Tally) -> Self {
        let broker = nats_server.map(Broker::start);
        let mut setup = sdlc().settings("max_workers = 4\nretry_backoff = '1ms'").check(CHECK).role("*", AGENT);
        if let Some(broker) = &broker {
            setup = setup.settings(&format!("nats.url = '{}'", broker.url()));
        }
        if let Some(disk) = disk {
            setup = setup.on(disk);
        }
        let project = setup.create();
        let (coordinator, promises) = (Some(project.serve()), Promises::default());
        Self { rng, coordinator, project, broker, disk, tally, promises, tickets_made: 0, excuses: Vec::new() }
    }

    pub fn strike(&mut self, fault: Fault) {
        self.tend();
        self.top_up();
        // A command and a reader are in flight when the fault strikes.
        self.await_some_progress();
        let (id, text) = self.new_ticket();
        let adding = self.start_adding(&id, &text);
        let reading = self.project.start(&["log", "--json"]);
        self.dawdle(60);

        match fault {
            Fault::Coordinator => self.kill_coordinator(),
            Fault::Landing(step) => self.kill_at(step),
            Fault::Worker => self.kill_worker(),
            Fault::Broker => self.kill_broker(),
            Fault::FullDisk => self.fill_disk(),
        }

        if adding.finish().code == Some(0) {
            self.promises.tickets.push(id);
        }
        self.promises.keep_log(Log::parse(&reading.finish().stdout));
    }

    pub fn heal_and_audit(mut self) {
        wait_until("every ticket to be done", || {
            self.tend();
            let Some(board) = self.look() else { return false };
            let is_listed = |id: &String| items(&board["tickets"]).iter().any(|row| row["id"] == *id);
            open_tickets(&board).count() == 0 && self.promises.tickets.iter().all(is_listed)
        });
        self.kill_coordinator();
        self.project.run().ok();
        self.project.wait_for_no_processes();
        let is_published = |record: &&Value| record["receipt"]["message"].is_string();
        let was_published = self.project.log().all(event("TICKET_ADDED")).iter().any(is_published);
        assert_eq!(was_published, self.broker.is_some(), "whether tickets came in over NATS");
        self.promises.audit(&self.project, self.tally);
    }

    fn kill_coordinator(&mut self) {
        if let Some(mut coordinator) = self.coordinator.take() {
            self.tally.add("kills of the coordinator at a random instant", usize::from(!coordinator.has_ended()));
            coordinator.kill();
        }
        self.dawdle(300);
    }

    fn kill_at(&mut self, step: &str) {
        self.kill_coordinator();
        let mut doomed = self.project.start_doomed("serve", step);
        wait_until(format!("a crash at {step}"), || {
            self.top_up();
            doomed.has_ended()
        });
        let end = doomed.finish();
        assert_eq!(end.code, None, "no crash at {step}: {end}");
        self.tally.add("kills of the coordinator at a step of a landing", 1);
    }

    fn kill_worker(&mut self) {
        let mut looks = 0;
        let (worker, had_finished) = wait_for_some("a worker to kill", || {
            looks += 1;
            if looks % 16 == 0 {
                self.tend();
                self.top_up();
            }
            let worker = self.rng.choice(self.project.workers())?;
            let has_finished = worker.dir.outcome().exists();
            worker.kill().then_some((worker, has_finished))
        });
        if !had_finished && !worker.dir.outcome().exists() {
            self.promises.harmed.insert(worker.id);
        }
        self.tally.add("kills of a worker", 1);
    }

    fn kill_broker(&mut self) {
        let outage = Duration::from_millis(self.rng.u64(..500));
        let broker = self.broker.as_mut().expect("this round has no nats-server");
        broker.kill();
        sleep(outage);
        broker.revive();
        self.excuses.push("NATS");
        self.tally.add("kills of nats-server", 1);
    }

    fn fill_disk(&mut self) {
        let disk = self.disk.expect("this round has no disk of its own");
        let earlier = self.project.note("agents").lines().count();
        let mut present = self.project.workers();
        disk.fill();
        self.dawdle(1500);
        disk.free();
        present.extend(self.project.workers());
        self.promises.harmed.extend(present.into_iter().map(|worker| worker.id));
        self.promises.harmed.extend(self.project.note("agents").lines().skip(earlier).map(str::to_owned));
        self.excuses.push("space");
        self.tally.add("full disks", 1);
    }

    /// Starts a coordinator if none runs, as a service manager would.
    fn tend(&mut self) {
        if let Some(stopped) = self.coordinator.take_if(Running::has_ended) {
            let end = stopped.finish().exits(1);
            assert!(self.excuses.iter().any(|excuse| end.stderr.contains(excuse)), "it stopped for no reason: {end}");
            self.tally.add("stops with a message, after a fault", 1);
        }
        if self.coordinator.is_none() {
            self.excuses.clear();
            self.coordinator = Some(self.project.start(&["serve"]));
        }
    }

    /// Plays the user, who reads the board and retries what has spent its retries. A command may fail, as the
    /// coordinator may die under it.
    fn look(&mut self) -> Option<Value> {
        let board = Some(self.project.woodward(&["status", "--json"])).filter(|status| status.code == Some(0))?.json();
        for row in open_tickets(&board).filter(|row| row["status"] == "needs_human") {
            let retry = self.project.woodward(&["retry", text(&row["id"])]);
            self.tally.add("retries by the user", usize::from(retry.code == Some(0)));
        }
        Some(board)
    }

    fn top_up(&mut self) {
        let Some(board) = self.look() else { return };
        for _ in open_tickets(&board).count()..OPEN_TICKETS {
            let (id, text) = self.new_ticket();
            let is_acknowledged = match &self.broker {
                Some(broker) => broker.publish("woodward.shop.tickets", text),
                None => self.start_adding(&id, &text).finish().code == Some(0),
            };
            self.tally
                .add("tickets that JetStream acknowledged", usize::from(is_acknowledged && self.broker.is_some()));
            self.promises.tickets.extend(is_acknowledged.then_some(id));
        }
    }

    fn new_ticket(&mut self) -> (String, String) {
        self.tickets_made += 1;
        let id = format!("A-{}", self.tickets_made);
        let workflow = if self.rng.u8(..3) == 0 { "sdlc" } else { "quick" };
        let mut made = ticket(&id).field("Workflow", workflow);
        if let Some(earlier) = self.promises.last_logged_ticket().filter(|_| self.rng.u8(..4) == 0) {
            made = made.after(earlier);
        }
        let text = made.paths(&[&format!("{id}.txt")]).to_string();
        (id, text)
    }

    fn start_adding(&self, id: &str, text: &str) -> Running {
        let file = self.project.scratch.join(format!("tmp/{id}.md"));
        fs::write(&file, text).unwrap();
        self.project.start(&["add", file.to_str().unwrap()])
    }

    /// Progress sets the pace, so that faults fall on every phase of the work on a slow machine as on a fast one.
    fn await_some_progress(&mut self) {
        let size = || fs::metadata(self.project.store("journal")).map_or(0, |file| file.len());
        let (goal, start) = (size() + self.rng.u64(..8000), Instant::now());
        wait_until("some progress", || size() >= goal || start.elapsed() > Duration::from_secs(2));
    }

    fn dawdle(&mut self, at_most_millis: u64) {
        sleep(Duration::from_micros(self.rng.u64(..at_most_millis * 1000)));
    }
}

fn open_tickets(board: &Value) -> impl Iterator<Item = &Value> {
    items(&board["tickets"]).iter().filter(|row| row["status"] != "done")
}
