//! Keeps one task running for each effect that the engine lists.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::{
    sync::oneshot,
    task::{JoinError, JoinSet},
};
use woodward_core::{Effect, Input};
use woodward_proto::{Advanced, Event, Offer, Oid, Receipt, Record, Timestamp, WorkerId};

use super::notify;
use crate::{
    error::Result,
    landing,
    log::engine::Ledger,
    project::token::Bearer,
    runtime::{coordinator::internal_fault, shell::Shell},
    trackers,
    util::{blocking, crash, files},
    workers::launcher,
};

/// An effect that fails this often in a row ends the coordinator with its error.
const TRIES: u32 = 3;
/// The pause before an effect is repeated, after an error or an answer that changed nothing.
const REPEAT_AFTER: Duration = Duration::from_secs(1);
/// How long withdrawn packets get to leave their stream as the coordinator ends.
const WIND_DOWN: Duration = Duration::from_secs(2);

/// Gives the effect's answer to the core, if it has one.
type Task = BoxFuture<'static, Result<Option<Input>>>;
type Ended = (Effect, Result<Option<Input>>);
/// Resolves when the effect is no longer listed.
pub(crate) type Withdrawal = oneshot::Receiver<()>;

pub(crate) struct Effects {
    shell: Arc<Shell>,
    /// Effects that owe the core an answer. They run to their end, listed or not.
    awaited: HashSet<Effect>,
    /// Effects that have no answer. Each is done once, and withdrawn by dropping its sender.
    standing: HashMap<Effect, oneshot::Sender<()>>,
    /// Those that ended since the last reconciliation.
    just_ended: HashSet<Effect>,
    failures: HashMap<Effect, u32>,
    tasks: JoinSet<Ended>,
}

impl Effects {
    pub fn new(shell: Arc<Shell>) -> Self {
        Self {
            shell,
            awaited: HashSet::new(),
            standing: HashMap::new(),
            just_ended: HashSet::new(),
            failures: HashMap::new(),
            tasks: JoinSet::new(),
        }
    }

    /// Whether nothing is under way, and nothing is to be tried again.
    pub fn is_quiet(&self) -> bool {
        self.awaited.is_empty() && self.just_ended.is_empty()
    }

    pub fn has_news(&self) -> bool {
        !self.just_ended.is_empty()
    }

    /// Learns from the log what earlier coordinators heard from the workers that are still there.
    pub fn recall(&self, ledger: &Ledger) -> Result<()> {
        let history = ledger.history();
        for (worker, ticket) in ledger.engine().state().workers() {
            self.shell.liveness.watch(worker);
            let is_its = |record: &Record| record.worker_id.as_ref() == Some(worker);
            for record in history.of_ticket(ticket).filter(is_its) {
                match (record.receipt, record.event) {
                    (Some(Receipt::Signal(_)), _) if self.shell.term.is_some() => {}
                    (Some(Receipt::Signal(_)), _) => launcher::note_start(&self.shell.attempt_dir(worker))?,
                    (_, Event::Agent(_)) => self.shell.liveness.heard_from_agent(worker),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Call it only when the ledger has committed.
    pub fn reconcile(&mut self, ledger: &Ledger) {
        let in_order = ledger.engine().effects();
        if let Some(term) = &self.shell.term {
            term.fleet.reconcile(&self.shell, ledger, &in_order);
        }
        let listed: HashSet<_> = in_order.iter().collect();
        self.standing.retain(|effect, _| listed.contains(effect));
        self.failures.retain(|effect, _| listed.contains(effect));
        for effect in self.just_ended.iter().filter(|effect| !listed.contains(effect)) {
            if let Effect::Run(worker) = effect {
                self.shell.liveness.forget(worker);
            }
        }
        for effect in &in_order {
            if let Effect::Run(worker) = effect
                && !ledger.engine().is_live(worker)
            {
                self.shell.liveness.fence(worker);
            }
            if !self.awaited.contains(effect) && !self.standing.contains_key(effect) {
                self.start(effect, ledger);
            }
        }
        self.just_ended.clear();
    }

    fn start(&mut self, effect: &Effect, ledger: &Ledger) {
        let (keep, withdrawal) = oneshot::channel();
        match effect {
            Effect::Stop(_) | Effect::Offer { .. } | Effect::Collect(_) => {
                drop(self.standing.insert(effect.clone(), keep))
            }
            _ => drop(self.awaited.insert(effect.clone())),
        }
        let is_repeat = self.just_ended.contains(effect);
        let (task, effect) = (task(self.shell.clone(), effect.clone(), ledger, withdrawal), effect.clone());
        self.tasks.spawn(async move {
            if is_repeat {
                tokio::time::sleep(REPEAT_AFTER).await;
            }
            (effect, task.await)
        });
    }

    /// Waits for a task to end. It is safe to cancel.
    pub async fn next_result(&mut self) -> Result<Option<Input>> {
        match self.tasks.join_next().await {
            Some(ended) => self.take(ended),
            None => std::future::pending().await,
        }
    }

    pub fn ready_results(&mut self) -> Result<Vec<Input>> {
        let mut inputs = Vec::new();
        while let Some(ended) = self.tasks.try_join_next() {
            inputs.extend(self.take(ended)?);
        }
        Ok(inputs)
    }

    fn take(&mut self, ended: Result<Ended, JoinError>) -> Result<Option<Input>> {
        let (effect, result) = ended.map_err(|_| internal_fault())?;
        if result.is_err() {
            self.standing.remove(&effect);
        }
        if self.awaited.remove(&effect) || result.is_err() {
            self.just_ended.insert(effect.clone());
        }
        result.or_else(|error| {
            let failures = self.failures.entry(effect).or_default();
            *failures += 1;
            if *failures < TRIES { Ok(None) } else { Err(error) }
        })
    }

    pub async fn wind_down(&mut self) {
        self.standing.clear();
        let _ = tokio::time::timeout(WIND_DOWN, async { while self.tasks.join_next().await.is_some() {} }).await;
    }
}

/// Takes from the state all that the task needs, since a task never sees the state.
fn task(shell: Arc<Shell>, effect: Effect, ledger: &Ledger, withdrawal: Withdrawal) -> Task {
    let engine = ledger.engine();
    match effect {
        Effect::Run(worker) => {
            shell.liveness.watch(&worker);
            let order = engine.work_order(&worker);
            async move {
                let launch =
                    || order.filter(|_| shell.liveness.is_live(&worker)).map(|order| shell.launch(&worker, order));
                let outcome = match &shell.term {
                    Some(term) => term.fleet.outcome(&worker).await,
                    None => launcher::run(&shell.project, &worker, launch).await?,
                };
                crash::point("worker-ended");
                Ok(Some(Input::WorkerEnded { worker, outcome: outcome.map(Box::new) }))
            }
            .boxed()
        }
        // The fleet passes these on to the worker's host.
        Effect::Stop(_) | Effect::Collect(_) if shell.term.is_some() => async { Ok(None) }.boxed(),
        Effect::Stop(worker) => async move {
            let settings = shell.settings();
            tokio::select! {
                () = launcher::stop(&shell.project, &worker, &settings) => Ok(None),
                _ = withdrawal => Ok(None),
            }
        }
        .boxed(),
        Effect::Offer { worker, base } => {
            let offer = offer(&shell, ledger, &worker, base);
            async move {
                if let Some(term) = &shell.term
                    && !term.fleet.has_published(&worker).await
                {
                    return Ok(None);
                }
                if let (Some(nats), Some(offer)) = (&shell.nats, offer) {
                    let traceparent = shell.telemetry.traceparent(&offer.packet.ticket.id, Some(&worker));
                    if let Err(error) = nats.offer(offer, traceparent, withdrawal).await {
                        return Ok(Some(Input::Unofferable { worker, reason: error.in_full() }));
                    }
                }
                Ok(None)
            }
            .boxed()
        }
        Effect::Collect(worker) => {
            let (path, report) = (shell.attempt_dir(&worker).external_report(), engine.report_of(&worker).cloned());
            blocking(move || report.map_or(Ok(()), |report| files::replace_json(&path, &report)).map(|()| None)).boxed()
        }
        Effect::Inspect { ticket, paths } => {
            async move { Ok(Some(Input::Inspected { ticket, missing: landing::missing(shell, paths).await? })) }.boxed()
        }
        Effect::Build(order) => async move {
            let result = landing::build(&shell, &order).await;
            crash::point("built");
            Ok(Some(Input::Built { order, result }))
        }
        .boxed(),
        Effect::Advance { ticket, candidate } => {
            let work_of = engine.lands_own_work(&ticket).then(|| ticket.clone());
            async move {
                let result = landing::advance(&shell, &candidate, work_of).await?;
                if result == Advanced::Landed {
                    crash::point("advanced");
                }
                Ok(Some(Input::Advanced { ticket, candidate, result }))
            }
            .boxed()
        }
        Effect::Tidy { ticket, what } => async move {
            landing::tidy(&shell, &ticket, what).await;
            crash::point("tidied");
            Ok(Some(Input::Tidied { ticket }))
        }
        .boxed(),
        Effect::Poll(service) => {
            let order = engine.poll_order(service);
            async move { Ok(Some(Input::Polled { service, poll: Box::new(trackers::poll(&shell, service, order).await) })) }.boxed()
        }
        Effect::Mirror { ticket, number } => {
            let order = engine.mirror_order(&ticket);
            async move {
                let Some(order) = order else { return Ok(None) };
                Ok(Some(Input::Mirrored { ticket, number, result: trackers::mirror(&shell, order).await }))
            }
            .boxed()
        }
        Effect::Pull { ticket, action, head } => {
            let order = engine.pull_order(&ticket);
            async move {
                let Some(order) = order else { return Ok(None) };
                Ok(Some(Input::Pulled { ticket, action, head, result: trackers::pull(&shell, action, order).await }))
            }
            .boxed()
        }
        Effect::Alert(service) => {
            let message = engine.outage(service).unwrap_or_default();
            async move {
                notify::outage(&shell, service, message).await;
                Ok(Some(Input::Alerted(service)))
            }
            .boxed()
        }
        Effect::Notify { ticket, about } => {
            let detail = engine.ticket(ticket.as_str(), Timestamp::now());
            async move {
                if let Ok(detail) = detail {
                    notify::needs_person(&shell, &detail.row).await;
                }
                Ok(Some(Input::Notified { ticket, about }))
            }
            .boxed()
        }
    }
}

fn offer(shell: &Shell, ledger: &Ledger, worker: &WorkerId, base: Oid) -> Option<Offer> {
    let order = ledger.engine().work_order(worker)?;
    let mut packet = order.packet?;
    packet.worktree = shell.site().worktree(order.slot);
    packet.base = Some(base);
    Some(Offer {
        prompt: shell.settings().prompt(&packet),
        packet,
        token: shell.tokens.issue(Bearer::Agent, worker),
        events_subject: shell.nats.as_ref()?.subjects.events(worker),
    })
}
