//! The leader's table of hosts. A host says all that it has, and is told all that it should have. So a lost message or
//! a new leader needs no case of its own.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{sync::watch, time::timeout};
use woodward_core::{Effect, Engine, HostOffer, Input};
use woodward_proto::{Oid, Outcome, Protocol, Seq, WorkerId};

use super::{
    launcher::without_work,
    liveness::Liveness,
    protocol::{Commission, Demands, LONG_POLL, Orders, Progress, Report},
};
use crate::{
    error::Result,
    log::trace::TraceContexts,
    project::{
        live::LiveProject,
        token::{Bearer, Tokens},
    },
};

/// A host that is silent for so long gets no new work, though it has not vanished yet.
const DOUBTED_AFTER: Duration = Duration::from_secs(5);

pub(crate) struct Fleet {
    pub liveness: Arc<Liveness>,
    tokens: Tokens,
    traces: Arc<TraceContexts>,
    target: String,
    host_timeout: Duration,
    mark: Option<Oid>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    seq: Seq,
    hosts: HashMap<String, Host>,
    posts: HashMap<WorkerId, Post>,
    /// The core knows the offers as they are now.
    is_told: bool,
}

#[derive(Default)]
struct Host {
    offer: Option<HostOffer>,
    silent: Duration,
    workers: Vec<WorkerId>,
    /// The record with which its orders last changed.
    changed_at: watch::Sender<Seq>,
}

struct Post {
    commission: Commission,
    demands: Demands,
    progress: watch::Sender<Progress>,
}

impl Post {
    fn cut_short(&self, reason: String) {
        self.advance(Progress::Ended(Box::new(without_work(self.commission.order.job.cut_short(reason)))));
    }

    /// Progress never goes back, in whatever order reports arrive.
    fn advance(&self, to: Progress) {
        if !matches!(*self.progress.borrow(), Progress::Ended(_)) && to != Progress::Running {
            self.progress.send_replace(to);
        }
    }
}

impl Fleet {
    pub fn new(
        live: &LiveProject,
        liveness: Arc<Liveness>,
        tokens: Tokens,
        traces: Arc<TraceContexts>,
    ) -> Result<Self> {
        let LiveProject { project, target, .. } = live;
        let (host_timeout, mark) =
            (project.cluster_settings()?.host_timeout, project.repo.mark(&project.settings.project)?);
        Ok(Self { liveness, tokens, traces, target: target.clone(), host_timeout, mark, table: Mutex::default() })
    }

    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The offers, if they have changed since the last call.
    pub fn news(&self) -> Option<Input> {
        let mut table = self.table();
        let offers = |table: &Table| {
            table.hosts.iter().filter_map(|(name, host)| Some((name.clone(), host.offer.clone()?))).collect()
        };
        (!std::mem::replace(&mut table.is_told, true)).then(|| Input::Hosts(offers(&table)))
    }

    /// Counts time in which a host could have been heard.
    pub fn pass(&self, time: Duration) {
        let Table { hosts, posts, is_told, .. } = &mut *self.table();
        hosts.retain(|name, host| {
            host.silent += time;
            if host.silent >= DOUBTED_AFTER.min(self.host_timeout) && host.offer.take().is_some() {
                *is_told = false;
            }
            if host.silent < self.host_timeout {
                return true;
            }
            for post in host.workers.iter().filter_map(|worker| posts.get(worker)) {
                post.cut_short(format!("its host {name} has vanished"));
            }
            !host.workers.is_empty()
        });
    }

    /// Makes the orders those of the ledger, which has committed.
    pub fn reconcile(&self, engine: &Engine, effects: &[Effect]) {
        let mut wanted: HashMap<&WorkerId, Demands> = HashMap::new();
        for effect in effects {
            match effect {
                Effect::Run(worker) => drop(wanted.entry(worker).or_default()),
                Effect::Stop(worker) => wanted.entry(worker).or_default().stop = true,
                Effect::Offer { worker, .. } => wanted.entry(worker).or_default().publish = true,
                Effect::Collect(worker) => wanted.entry(worker).or_default().report = engine.report_of(worker).cloned(),
                _ => {}
            }
        }
        let Table { seq, hosts, posts, .. } = &mut *self.table();
        *seq = engine.state().seq();
        posts.retain(|worker, post| {
            let host = hosts.entry(post.commission.order.host.clone()).or_default();
            let demands = wanted.remove(worker);
            if demands.as_ref() != Some(&post.demands) {
                host.changed_at.send_replace(*seq);
            }
            demands.map(|demands| post.demands = demands).ok_or_else(|| host.workers.retain(|id| id != worker)).is_ok()
        });
        for (worker, demands) in wanted {
            let Some(order) = engine.work_order(worker) else { continue };
            let host = hosts.entry(order.host.clone()).or_default();
            host.workers.push(worker.clone());
            host.changed_at.send_replace(*seq);
            let traceparent = self.traces.traceparent(&order.ticket_id, Some(worker));
            let (needs, token) = (engine.protocol_for(&order.job), self.tokens.issue(Bearer::Worker, worker));
            let commission = Commission { order, needs, token, traceparent };
            posts.insert(worker.clone(), Post { commission, demands, progress: watch::Sender::default() });
        }
    }

    async fn reached(&self, worker: &WorkerId, is_far_enough: impl Fn(&Progress) -> bool) -> Option<Progress> {
        let mut progress = self.table().posts.get(worker)?.progress.subscribe();
        progress.wait_for(is_far_enough).await.ok().map(|progress| progress.clone())
    }

    /// Waits until the worker has ended, or its host has vanished.
    pub async fn outcome(&self, worker: &WorkerId) -> Option<Outcome> {
        match self.reached(worker, |progress| matches!(progress, Progress::Ended(_))).await {
            Some(Progress::Ended(outcome)) => Some(*outcome),
            _ => None,
        }
    }

    /// Waits until an `external` agent can fetch the ticket's branch. False: the worker ended first.
    pub async fn has_published(&self, worker: &WorkerId) -> bool {
        self.reached(worker, |progress| *progress != Progress::Running).await == Some(Progress::Published)
    }

    /// Gives a host its orders. `commit` lets the driver take a turn, and gives None if the driver has ended.
    pub async fn answer(&self, report: Report, commit: impl Future<Output = Option<()>>) -> Option<Orders> {
        let (mut changed_at, is_told) = self.hear(&report);
        report.stranded.iter().for_each(|worker| self.liveness.renew(worker));
        if !is_told {
            // A host that drains leaves once it has no orders, so the core must first have stopped giving it any.
            commit.await?;
        }
        // A new host makes its offer only after a first answer.
        if report.seen > 0 {
            let _ = timeout(LONG_POLL, async { drop(changed_at.wait_for(|seq| *seq > report.seen).await) }).await;
        }
        let table = self.table();
        let workers = table.hosts.get(&report.host).into_iter().flat_map(|host| &host.workers).filter_map(|worker| {
            let post = table.posts.get(worker)?;
            let is_new = !report.attempts.contains_key(worker);
            // The host may have been replaced by an older one since the worker was placed.
            if is_new && post.commission.needs > report.protocol {
                post.cut_short(format!("its host {} is too old: it speaks {}", report.host, report.protocol));
                return None;
            }
            Some((worker.clone(), (post.demands.clone().into(), is_new.then(|| post.commission.clone().into()))))
        });
        let (mark, target) = (self.mark.clone(), self.target.clone());
        Some(Orders { seq: table.seq, protocol: Protocol::CURRENT, mark, target, workers: workers.collect() })
    }

    fn hear(&self, report: &Report) -> (watch::Receiver<Seq>, bool) {
        let Table { hosts, posts, is_told, .. } = &mut *self.table();
        let host = hosts.entry(report.host.clone()).or_default();
        host.silent = Duration::ZERO;
        let offer = report.offer.clone().map(|offer| HostOffer { protocol: report.protocol, ..offer });
        *is_told &= std::mem::replace(&mut host.offer, offer.clone()) == offer;
        for (worker, progress) in report.attempts.iter().filter(|(worker, _)| host.workers.contains(worker)) {
            posts.get(worker).into_iter().for_each(|post| match &progress.0 {
                Ok(progress) => post.advance(progress.clone()),
                Err(cause) => {
                    post.cut_short(format!("its host's report cannot be read; upgrade the coordinators: {cause}"))
                }
            });
        }
        // The core may have taken the last offer and not yet have committed what follows from it.
        (host.changed_at.subscribe(), *is_told && report.offer.is_some())
    }
}
