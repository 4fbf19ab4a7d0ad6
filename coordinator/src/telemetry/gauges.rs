//! How things stand now: the queue, the pools, the budget, and how far the log's readers are behind.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use opentelemetry::{KeyValue, metrics::Meter};
use woodward_proto::{Board, BudgetView, Query, Reply, Request, Role, Seq, Status};

use super::names::name_of;
use crate::{driver::handle::Handle, log::bookmark::Bookmark, project::live::LiveProject};

const STATUSES: [Status; 6] =
    [Status::Waiting, Status::Running, Status::Blocked, Status::NeedsHuman, Status::Done, Status::Cancelled];

/// A reader of the log: its label in the metrics, and its bookmark.
pub(super) type LabelledBookmark = (&'static str, Bookmark);

pub(super) struct GaugeReadings {
    board: Board,
    budget: BudgetView,
    max_workers: Option<usize>,
    /// The last record that each reader of the log has delivered.
    delivered: Vec<(&'static str, Seq)>,
}

impl GaugeReadings {
    /// Takes the readings. Gives None once the coordinator has ended.
    pub async fn ask(handle: &Handle, live: &LiveProject, readers: &[LabelledBookmark]) -> Option<Self> {
        let ask = |query| handle.call(Request::Query(query));
        let (Ok(Reply::Board(board)), Ok(Reply::Budget(budget))) =
            tokio::join!(ask(Query::Board { at: None }), ask(Query::Budget))
        else {
            return None;
        };
        let position =
            |(name, bookmark): &LabelledBookmark| (*name, bookmark.read(&live.project.state_dir).unwrap_or(0));
        let delivered = readers.iter().map(position).collect();
        Some(Self { board, budget, max_workers: live.settings().policy.max_workers, delivered })
    }
}

/// What the gauges show at the next collection.
#[derive(Clone, Default)]
pub(super) struct Gauges(Arc<Mutex<Option<GaugeReadings>>>);

type Points = Vec<(Option<KeyValue>, f64)>;

impl Gauges {
    pub fn new(meter: &Meter, project: &KeyValue) -> Self {
        let gauges = Self::default();
        let gauge = |name: &'static str, help: &'static str, read: fn(&GaugeReadings) -> Points| {
            let (Self(readings), project) = (gauges.clone(), project.clone());
            let gauge = meter.f64_observable_gauge(name).with_description(help).with_callback(move |observer| {
                for (label, value) in readings.lock().unwrap_or_else(PoisonError::into_inner).iter().flat_map(read) {
                    observer.observe(value, &label.into_iter().chain([project.clone()]).collect::<Vec<_>>());
                }
            });
            gauge.build();
        };
        gauge("woodward.tickets", "Tickets, by status", |now| {
            count("status", STATUSES, now.board.tickets.iter().map(|row| row.status), |status| {
                name_of(status).to_string()
            })
        });
        gauge("woodward.stage.tickets", "Tickets, by stage", |now| {
            count("stage", [], now.board.tickets.iter().map(|row| &row.state), ToString::to_string)
        });
        gauge("woodward.workers", "Live workers, by pool", |now| {
            count("role", Role::built_in(), now.board.workers.iter().map(|row| row.role.clone()), Role::to_string)
        });
        gauge("woodward.workers.limit", "The setting max_workers", |now| one(now.max_workers.map(|most| most as f64)));
        gauge("woodward.notices", "Things that hold up the whole project", |now| one(now.board.notices.len() as f64));
        gauge("woodward.spent.usd", "Dollars spent over the whole log", |now| one(now.board.cost_usd));
        gauge("woodward.budget.spent.usd", "Dollars that count against the budget", |now| {
            one(now.budget.spent.cost_usd)
        });
        gauge("woodward.budget.limit.usd", "The total budget in dollars", |now| one(now.budget.total_usd));
        gauge("woodward.budget.spent.tokens", "Tokens that count against the budget", |now| {
            one(now.budget.spent.tokens() as f64)
        });
        gauge("woodward.budget.limit.tokens", "The total budget in tokens", |now| {
            one(now.budget.total_tokens.map(|tokens| tokens as f64))
        });
        gauge("woodward.log.records", "Committed records", |now| one(now.board.seq as f64));
        gauge("woodward.log.lag", "Committed records that a reader has yet to deliver", |now| {
            let lag =
                |&(reader, seq)| (Some(KeyValue::new("reader", reader)), now.board.seq.saturating_sub(seq) as f64);
            now.delivered.iter().map(lag).collect()
        });
        gauges
    }

    pub fn show(&self, readings: Option<GaugeReadings>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = readings;
    }
}

fn one(value: impl Into<Option<f64>>) -> Points {
    value.into().map(|value| (None, value)).into_iter().collect()
}

/// Counts what is `found`. Each of `always` gets a point, even with a count of zero.
fn count<T: Ord>(
    label: &'static str,
    always: impl IntoIterator<Item = T>,
    found: impl Iterator<Item = T>,
    name: impl Fn(&T) -> String,
) -> Points {
    let mut counts: BTreeMap<T, f64> = always.into_iter().map(|key| (key, 0.)).collect();
    found.for_each(|key| *counts.entry(key).or_default() += 1.);
    counts.iter().map(|(key, count)| (Some(KeyValue::new(label, name(key))), *count)).collect()
}
