//! Money and tokens: budgets for each ticket and in total, and providers that refuse to serve.

use std::time::Duration;

use woodward_proto::{AgentKind, BudgetView, Event, FenceCause, Job, Role, Timestamp, Usage, WorkerId};

use crate::{
    Engine,
    need::Need,
    progress::brief,
    schedule::Obstacle,
    state::{ProviderPause, TicketState, Worker},
};

/// Sums of cents are not exact in binary.
const ROUNDING_USD: f64 = 1e-9;
/// An agent with less would be stopped before it had done anything, so others rather wait for it.
const LEAST_SHARE_USD: f64 = 1.0;
/// A rate limit that names no time is waited out for this many back-offs, doubled each time that it recurs.
const RATE_LIMIT_BACKOFFS: u32 = 30;
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_mins(30);

fn overspent(spent: Usage, usd: Option<f64>, tokens: Option<u64>) -> Option<String> {
    let money = usd.filter(|limit| spent.cost_usd + ROUNDING_USD >= *limit);
    let money = money.map(|limit| format!("${:.2} of ${limit:.2}", spent.cost_usd));
    money.or_else(|| {
        tokens.filter(|limit| spent.tokens() >= *limit).map(|limit| format!("{} of {limit} tokens", spent.tokens()))
    })
}

/// What these workers may still spend of their shares.
fn set_aside<'a>(workers: impl Iterator<Item = &'a Worker>) -> f64 {
    workers.filter_map(|worker| Some((worker.budget_usd? - worker.heard.spent.cost_usd).max(0.0))).sum()
}

impl Engine {
    pub(crate) fn ticket_overspent(&self, ticket: &TicketState) -> Option<String> {
        let budget = &self.policy.budget;
        let spent = overspent(ticket.usage.since(&ticket.usage_forgiven), budget.ticket_usd, budget.ticket_tokens)?;
        Some(format!("its budget is spent: {spent}"))
    }

    pub(crate) fn total_overspent(&self, now: Timestamp) -> Option<Obstacle> {
        let budget = &self.policy.budget;
        let spent = overspent(self.counted(now).1, budget.total_usd, budget.total_tokens)?;
        let remedy = "woodward budget reset, or raise the total under [budget] in woodward.toml";
        Some(Obstacle::new(format!("the total budget is spent: {spent}"), remedy))
    }

    /// Since when spending counts against the total, and how much does.
    fn counted(&self, now: Timestamp) -> (Option<Timestamp>, Usage) {
        let ledger = &self.state.ledger;
        let window = self.policy.budget.window.and_then(|window| now.checked_sub(window).ok());
        match (ledger.reset, window) {
            (Some((time, total)), _) if window.is_none_or(|start| start < time) => {
                (Some(time), ledger.total.since(&total))
            }
            (_, Some(start)) => (window, ledger.spent_after(start)),
            (_, None) => (None, ledger.total),
        }
    }

    /// When a spent rolling budget next gets something back.
    pub(crate) fn budget_relief(&self) -> Option<Timestamp> {
        let window = self.policy.budget.window.filter(|_| self.total_overspent(self.now).is_some())?;
        self.state.ledger.next_spending(self.now.checked_sub(window).ok()?)?.checked_add(window).ok()
    }

    /// What is left of the tighter budget.
    pub(crate) fn remaining_usd(&self, ticket: &TicketState, now: Timestamp) -> Option<f64> {
        let budget = &self.policy.budget;
        let own = budget.ticket_usd.map(|limit| limit - ticket.usage.since(&ticket.usage_forgiven).cost_usd);
        let total = budget.total_usd.map(|limit| limit - self.counted(now).1.cost_usd);
        [own, total].into_iter().flatten().reduce(f64::min).map(|left| left.max(0.0))
    }

    fn free_total_usd(&self, now: Timestamp) -> Option<f64> {
        Some(self.policy.budget.total_usd? - self.counted(now).1.cost_usd - set_aside(self.state.workers.values()))
    }

    /// Why the total budget lets no further agent start.
    pub(crate) fn total_obstacle(&self, now: Timestamp) -> Option<Obstacle> {
        let reason = || "the rest of the total budget is set aside for running agents".to_owned();
        let is_taken = self.free_total_usd(now).is_some_and(|free| free <= ROUNDING_USD);
        self.total_overspent(now).or_else(|| is_taken.then(|| Obstacle { reason: reason(), remedy: None }))
    }

    /// Claude Code tells its cost only as it ends, so each one is given dollars that no other agent has been given.
    pub(crate) fn share_usd(&self, ticket: &TicketState, role: &Role, job: &Job) -> Option<f64> {
        job.task().and(self.policy.agent(role)).filter(|agent| agent.kind == AgentKind::Claude)?;
        let jobs = if let Need::Jobs(jobs) = self.need(ticket) { jobs.len().max(1) } else { 1 };
        let used = ticket.usage.since(&ticket.usage_forgiven).cost_usd + set_aside(self.state.workers_of(ticket));
        let own = self.policy.budget.ticket_usd.map(|limit| (limit - used) / jobs as f64);
        let room = self.capacity().saturating_sub(self.state.workers.len());
        let others = self.agenda.ready.iter().map(|(_, id)| id).chain(self.agenda.hungry.iter().map(|(_, id)| id));
        let takers = (jobs + others.filter(|id| *id != ticket.id()).take(room).count()).min(room).max(1);
        let total = self.free_total_usd(self.now).map(|free| (free / takers as f64).max(free.min(LEAST_SHARE_USD)));
        let share = [own, total].into_iter().flatten().reduce(f64::min)?;
        Some(((share - ROUNDING_USD) * 1e4).ceil().max(0.0) / 1e4)
    }

    pub fn budget(&self, now: Timestamp) -> BudgetView {
        let (since, spent) = self.counted(now);
        let budget = &self.policy.budget;
        BudgetView {
            spent,
            total_usd: budget.total_usd,
            total_tokens: budget.total_tokens,
            ticket_usd: budget.ticket_usd,
            ticket_tokens: budget.ticket_tokens,
            since,
            is_spent: self.total_overspent(now).is_some(),
        }
    }

    pub(crate) fn priced(&self, worker: &Worker, usage: Usage) -> Usage {
        let price = self.policy.agent(&worker.role).and_then(|agent| agent.price);
        price.map_or(usage, |price| price.apply(usage.sane())).sane()
    }

    pub(crate) fn charge(&mut self, worker: &WorkerId, usage: Usage) {
        if usage != Usage::default() {
            self.log_worker(worker, Event::UsageRecorded { usage });
        }
    }

    /// Ends the agents that have no budget left. One that has reported is about to exit, and its work is paid for.
    pub(crate) fn enforce_budgets(&mut self) {
        let budget = &self.policy.budget;
        let has_ticket_limit = budget.ticket_usd.is_some() || budget.ticket_tokens.is_some();
        let total = self.total_overspent(self.now).map(|obstacle| obstacle.reason);
        if let Some(reason) = total.clone().filter(|_| !self.state.ledger.is_known_exhausted) {
            self.log_project(Event::BudgetExhausted { reason });
        }
        if total.is_none() && !has_ticket_limit {
            return;
        }
        let is_spending =
            |worker: &Worker| worker.job.task().is_some() && worker.fence.is_none() && worker.heard.report.is_none();
        let reason = |worker: &Worker| total.clone().or_else(|| self.ticket_overspent(self.known(&worker.ticket)));
        let spending = self.state.workers.iter().filter(|(_, worker)| is_spending(worker));
        let over: Vec<_> = spending.filter_map(|(id, worker)| Some((id.clone(), reason(worker)?))).collect();
        for (worker, reason) in over {
            self.fence(&worker, FenceCause::Withdrawn, &reason);
        }
    }

    pub(crate) fn pause_for_rate_limit(&mut self, provider: &str, until: Option<Timestamp>, details: &str) {
        let paused = self.state.paused_providers.get(provider);
        let strikes = self.surroundings.rate_limits.entry(provider.to_owned()).or_default();
        let wait = self.policy.retry_backoff.saturating_mul(RATE_LIMIT_BACKOFFS << (*strikes).min(10));
        *strikes += u32::from(paused.is_none());
        // A reset time that has passed was wrong, and to trust it would start an agent every second for ever.
        let named =
            until.filter(|until| *until > self.now).map(|until| until.max(self.after(self.policy.retry_backoff)));
        let until = Some(named.unwrap_or_else(|| self.after(wait.min(MAX_RATE_LIMIT_WAIT))));
        if paused.is_none_or(|pause| pause.until.is_some() && named > pause.until) {
            let reason = format!("it reached a usage limit: {}", brief(details));
            self.log_project(Event::ProviderPaused { provider: provider.to_owned(), until, reason });
        }
    }

    pub(crate) fn pause_for_key(&mut self, provider: &str, details: &str) {
        if self.state.paused_providers.get(provider).is_none_or(|pause| pause.until.is_some()) {
            let reason = format!("it refused the key or the login: {}", brief(details));
            self.log_project(Event::ProviderPaused { provider: provider.to_owned(), until: None, reason });
        }
    }

    pub(crate) fn resume_providers(&mut self, is_due: impl Fn(&ProviderPause) -> bool) {
        let due = self.state.paused_providers.iter().filter(|(_, pause)| is_due(pause));
        for provider in due.map(|(provider, _)| provider.clone()).collect::<Vec<_>>() {
            self.log_project(Event::ProviderResumed { provider });
        }
    }

    pub(crate) fn provider_obstacle(&self, provider: &str) -> Option<Obstacle> {
        let ProviderPause { until, reason } = self.state.paused_providers.get(provider)?;
        Some(match until {
            Some(until) => {
                Obstacle { reason: format!("{provider} is paused until {until:.0}: {reason}"), remedy: None }
            }
            None => Obstacle::new(
                format!("{provider} is paused: {reason}"),
                "log in again or mend the key, then: woodward resume",
            ),
        })
    }
}
