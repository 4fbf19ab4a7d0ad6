//! Deals out the budgets. No dollar or token is given to two agents, so their workers can keep the ceiling with no
//! coordinator. And what the started tickets need to finish goes to no new one.

use woodward_proto::{Job, Role, Share, Timestamp};

use crate::{
    Engine,
    budget::MORE_MONEY,
    forecast::{FIRST_WAVE, Unit},
    need::Need,
    schedule::Obstacle,
    state::{TicketState, Worker},
};

/// Dollars are dealt out in hundredths of a cent.
const STEPS_IN_A_DOLLAR: f64 = 1e4;

/// The total budget, as one ticket finds it.
struct Funds {
    limit: f64,
    left: f64,
    /// What is left, less the shares of running agents.
    free: f64,
    /// What is free, less what the tickets that are nearer to their end still need.
    available: f64,
    /// What is free, less what all other started tickets still need.
    spare: f64,
}

impl Funds {
    /// Why work cannot start, when it `wants` that much and `has` this much. It cannot finish with less than `least`.
    fn obstacle(&self, unit: Unit, has: f64, wants: f64, least: f64) -> Option<Obstacle> {
        if has + Share::ROUNDING >= wants {
            return None;
        }
        let left = unit.show(self.left);
        if has + Share::ROUNDING < self.left {
            let reason = format!("the rest of the total budget, {left}, is set aside for tickets that have started");
            return Some(Obstacle::new(reason, format!("let them finish; or {MORE_MONEY}")));
        }
        // Waiting would not help a budget of which nothing is spent.
        let is_too_little = self.left + Share::ROUNDING < least.min(self.limit);
        is_too_little.then(|| {
            let least = unit.show(least);
            Obstacle::new(
                format!("the total budget has {left} left, and such work has cost {least} or more"),
                MORE_MONEY,
            )
        })
    }

    /// An agent that is not known to spend may start with an empty share, unless others have overdrawn theirs.
    fn allows_trial(&self) -> bool {
        self.free + Share::ROUNDING >= 0.0
    }
}

fn reserved<'a>(workers: impl Iterator<Item = &'a Worker>, unit: Unit) -> f64 {
    workers.map(|worker| unit.of(worker.unspent())).sum()
}

impl Engine {
    fn funds(&self, ticket: &TicketState, unit: Unit, now: Timestamp) -> Option<Funds> {
        let limit = unit.total_limit(&self.policy.budget)?;
        let left = limit - unit.of(self.counted(now).1);
        let free = left - reserved(self.state.workers.values(), unit);
        let mut funds = Funds { limit, left, free, available: free, spare: free };
        let own_place = (self.remaining_cost(ticket, unit), ticket.added);
        for other in self.started_tickets().filter(|other| other.id() != ticket.id()) {
            let cost = self.remaining_cost(other, unit);
            let uncovered = (cost - reserved(self.state.workers_of(other), unit)).max(0.0);
            funds.spare -= uncovered;
            if (cost, other.added) < own_place {
                funds.available -= uncovered;
            }
        }
        Some(funds)
    }

    /// One that waits for a person, or for a ticket that has yet to start, must not keep money from the others.
    fn started_tickets(&self) -> impl Iterator<Item = &TicketState> {
        let holders = self.state.lock_holders.iter().map(|id| self.known(id));
        holders.filter(|ticket| ticket.hold.is_none() && ticket.pauses.is_empty() && !ticket.is_finished())
    }

    /// Why the total budget does not let this new ticket start.
    pub(crate) fn admission_obstacle(&self, ticket: &TicketState, now: Timestamp) -> Option<Obstacle> {
        Unit::ALL.into_iter().find_map(|unit| {
            let funds = self.funds(ticket, unit, now)?;
            let wants = self.remaining_cost(ticket, unit);
            let is_trial = !self.habit(self.first_role(ticket), unit).pays
                && self.started_tickets().count() < FIRST_WAVE
                && self.least_cost(ticket, unit) <= funds.spare.max(0.0);
            if wants <= 0.0 || is_trial {
                return None;
            }
            funds.obstacle(unit, funds.spare, wants, self.least_cost(ticket, unit))
        })
    }

    /// Why no share that could finish this job is to be had.
    pub(crate) fn share_obstacle(
        &self,
        ticket: &TicketState,
        role: &Role,
        job: &Job,
        now: Timestamp,
    ) -> Option<Obstacle> {
        job.task()?;
        if self.policy.budget == Default::default() {
            return None;
        }
        Unit::ALL.into_iter().find_map(|unit| {
            let (habit, own) = (self.habit(role, unit), self.own_left(ticket, unit));
            let wants = self.stage_cost(ticket, role, unit).min(own);
            let own_free = own - reserved(self.state.workers_of(ticket), unit);
            if own_free + Share::ROUNDING < if habit.pays { wants } else { 0.0 } {
                let reason = "the rest of its budget is set aside for its running agents".to_owned();
                return Some(Obstacle { reason, remedy: None });
            }
            let funds = self.funds(ticket, unit, now)?;
            let is_trial = !habit.pays && (wants <= 0.0 || self.state.workers.len() < FIRST_WAVE);
            if is_trial && funds.allows_trial() {
                return None;
            }
            funds.obstacle(unit, funds.available, wants, habit.least.unwrap_or_default().min(own))
        })
    }

    /// What the job's agent may spend.
    pub(crate) fn share(&self, ticket: &TicketState, role: &Role, job: &Job) -> Share {
        if job.task().is_none() || self.policy.budget == Default::default() {
            return Share::default();
        }
        let steps = |unit, scale: f64| {
            let least = if self.habit(role, unit).pays { 1.0 } else { 0.0 };
            Some((self.amount(ticket, role, unit)? * scale + 1e-6).floor().max(least))
        };
        Share {
            usd: steps(Unit::Usd, STEPS_IN_A_DOLLAR).map(|steps| steps / STEPS_IN_A_DOLLAR),
            tokens: steps(Unit::Tokens, 1.0).map(|tokens| tokens as u64),
        }
    }

    /// An agent that is stopped at its share has to begin again, so it gets a good part of what nobody else needs.
    fn amount(&self, ticket: &TicketState, role: &Role, unit: Unit) -> Option<f64> {
        let wants = self.stage_cost(ticket, role, unit);
        let beside = reserved(self.state.workers_of(ticket), unit);
        let mut most = self.own_left(ticket, unit) - beside;
        let mut fair = most;
        if let Some(funds) = self.funds(ticket, unit, self.now) {
            let rivals = self.started_tickets().count() + self.agenda.ready.iter().take(FIRST_WAVE).count();
            // What an agent that costs nothing is given lies idle.
            let takers = if wants > 0.0 { rivals.min(self.capacity()).clamp(1, FIRST_WAVE) } else { FIRST_WAVE };
            most = most.min(funds.available);
            fair = most.min((self.remaining_cost(ticket, unit) - beside).max(funds.spare / takers as f64));
        }
        let jobs = if let Need::Jobs(jobs) = self.need(ticket) { jobs.len().max(1) } else { 1 };
        most.is_finite().then(|| (fair / jobs as f64).max(wants).min(most))
    }
}
