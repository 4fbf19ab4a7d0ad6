//! Money and tokens: budgets for each ticket and in total, and providers that refuse to serve.

use std::time::Duration;

use woodward_proto::{AgentKind, BudgetView, Event, FenceCause, Share, Timestamp, Usage, WorkerId};

use crate::{
    Engine,
    forecast::Unit,
    progress::brief,
    schedule::Obstacle,
    state::{ProviderPause, TicketState, Worker},
};

pub(crate) const MORE_MONEY: &str = "woodward budget reset, or raise the total under [budget] in woodward.toml";
/// A rate limit that names no time is waited out for this many back-offs, doubled each time that it recurs.
const RATE_LIMIT_BACKOFFS: u32 = 30;
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_mins(30);

fn overspent(spent: Usage, usd: Option<f64>, tokens: Option<u64>) -> Option<String> {
    let money = usd.filter(|limit| spent.cost_usd + Share::ROUNDING >= *limit);
    let money = money.map(|limit| format!("${:.2} of ${limit:.2}", spent.cost_usd));
    money.or_else(|| {
        tokens.filter(|limit| spent.tokens() >= *limit).map(|limit| format!("{} of {limit} tokens", spent.tokens()))
    })
}

impl Engine {
    pub(crate) fn ticket_overspent(&self, ticket: &TicketState) -> Option<String> {
        let budget = &self.policy.budget;
        let spent = overspent(ticket.usage.since(&ticket.usage_forgiven), budget.ticket_usd, budget.ticket_tokens)?;
        let note =
            if ticket.has_presumed_usage { ", with what an agent may have spent and never reported" } else { "" };
        Some(format!("its budget is spent: {spent}{note}"))
    }

    pub(crate) fn total_overspent(&self, now: Timestamp) -> Option<Obstacle> {
        let budget = &self.policy.budget;
        let spent = overspent(self.counted(now).1, budget.total_usd, budget.total_tokens)?;
        Some(Obstacle::new(format!("the total budget is spent: {spent}"), MORE_MONEY))
    }

    /// Since when spending counts against the total, and how much does.
    pub(crate) fn counted(&self, now: Timestamp) -> (Option<Timestamp>, Usage) {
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

    /// When a rolling budget that may hold work up next gets something back.
    pub(crate) fn budget_relief(&self) -> Option<Timestamp> {
        let is_wanted = || !self.agenda.ready.is_empty() || !self.agenda.hungry.is_empty();
        let window = self.policy.budget.window.filter(|_| is_wanted() || self.total_overspent(self.now).is_some())?;
        self.state.ledger.next_spending(self.now.checked_sub(window).ok()?)?.checked_add(window).ok()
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
        usage.priced(self.policy.agent(&worker.role).and_then(|agent| agent.price))
    }

    pub(crate) fn charge(&mut self, worker: &WorkerId, usage: Usage) {
        if usage != Usage::default() {
            self.log_worker(worker, Event::UsageRecorded { usage, is_presumed: false });
        }
    }

    /// The worker is gone with what it had not delivered, which may be all of its share.
    pub(crate) fn presume_lost(&mut self, id: &WorkerId) {
        let worker = &self.state.workers[id];
        // A command's cost comes with its report at the latest, and an external agent's never passes through a worker.
        let has_reported = worker.heard.report.is_some() && worker.heard.last_refusal.is_none();
        let is_settled = worker.is_external || (has_reported && self.is_command(worker));
        if !is_settled {
            self.presume(id, worker.unspent());
        }
    }

    /// The worker saw its agent end without a last count.
    pub(crate) fn presume_unreported(&mut self, id: &WorkerId) {
        let worker = &self.state.workers[id];
        let mut most = worker.unspent();
        // No share holds back a command that reports only as it ends, so what its role has cost says more.
        if self.is_command(worker) {
            let dearest = |unit| Some(self.habit(&worker.role, unit).most).filter(|most| *most > 0.0);
            most.cost_usd = dearest(Unit::Usd).map_or(most.cost_usd, |usd| usd.min(most.cost_usd));
            most.input_tokens = dearest(Unit::Tokens).map_or(most.input_tokens, |n| most.input_tokens.min(n as u64));
        }
        self.presume(id, most);
    }

    fn is_command(&self, worker: &Worker) -> bool {
        self.policy.agent(&worker.role).is_some_and(|agent| agent.kind == AgentKind::Command)
    }

    /// An agent that is not known to cost anything is charged nothing.
    fn presume(&mut self, id: &WorkerId, most: Usage) {
        let worker = &self.state.workers[id];
        let pays = |unit: Unit| unit.of(worker.heard.spent) > 0.0 || self.habit(&worker.role, unit).pays;
        let usage = Usage {
            input_tokens: if pays(Unit::Tokens) { most.input_tokens } else { 0 },
            cost_usd: if pays(Unit::Usd) { most.cost_usd } else { 0.0 },
            ..Usage::default()
        };
        if usage != Usage::default() {
            self.log_worker(id, Event::UsageRecorded { usage, is_presumed: true });
        }
    }

    /// Ends the agents that have no budget left. One that has reported is about to exit, and its work is paid for.
    pub(crate) fn enforce_budgets(&mut self) {
        let total = self.total_overspent(self.now).map(|obstacle| obstacle.reason);
        if let Some(reason) = total.clone().filter(|_| !self.state.ledger.is_known_exhausted) {
            self.log_project(Event::BudgetExhausted { reason });
        }
        if self.policy.budget == Default::default() {
            return;
        }
        let is_spending =
            |worker: &Worker| worker.job.task().is_some() && worker.fence.is_none() && worker.heard.report.is_none();
        let reason = |worker: &Worker| {
            // Only an external agent's worker does not see what it spends.
            let is_over = worker.is_external && worker.share.is_used_up(worker.heard.spent);
            let spent = total.clone().or_else(|| self.ticket_overspent(self.known(&worker.ticket)));
            spent.or_else(|| is_over.then(|| "the agent reached its budget".to_owned()))
        };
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
