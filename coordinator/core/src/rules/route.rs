//! One ticket's way through a workflow: the stages that apply, who owns it under which labels, and who may move it.

use std::{collections::BTreeSet, fmt};

use woodward_proto::{Condition, Hold, Role, Size, Stage, StateName, Workflow};

use super::hand_offs;
use crate::{engine::Core, state::TicketState};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Actor {
    Role(Role),
    Person,
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if let Self::Role(role) = self { role.as_str() } else { "human" })
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Route<'a> {
    pub workflow: &'a Workflow,
    /// The ticket's own role.
    pub role: &'a Role,
    pub size: Size,
    pub switches: &'a BTreeSet<String>,
}

pub(crate) fn owner(core: &Core, ticket: &TicketState) -> Option<Actor> {
    let route =
        Some(of(core, ticket)).filter(|route| !route.workflow.labels.order.is_empty() && !ticket.is_finished())?;
    route.owner(ticket.delivery.label.as_slice(), !hand_offs::lacks_brief(core, ticket))
}

pub(crate) fn of<'a>(core: &'a Core, ticket: &'a TicketState) -> Route<'a> {
    let (workflow, switches) = (core.state().workflow(ticket), &core.policy().delivery.switches);
    // A ticket of unknown size takes the most careful way.
    let size = ticket.brief().size.unwrap_or(Size::XL);
    Route { workflow, role: &ticket.ticket.role, size, switches }
}

/// Gives the label with which a person can give the approval that the ticket waits for.
pub(crate) fn approving_label<'a>(core: &'a Core, ticket: &'a TicketState) -> Option<&'a StateName> {
    let (route, labels) = (of(core, ticket), &core.state().workflow(ticket).labels);
    let stage = core.state().stage(ticket)?;
    let is_next = |label: &&StateName| {
        labels.rejected.as_ref() != Some(label)
            && route.mover(ticket.delivery.label.as_ref(), label) == Some(Actor::Person)
    };
    labels.order.iter().find(is_next).filter(|_| stage.approval && ticket.held_for() == Some(&Hold::Approval))
}

impl<'a> Route<'a> {
    pub fn applies(&self, stage: &Stage) -> bool {
        let holds = |Condition { sizes, switch }: &Condition| {
            (sizes.is_empty() || sizes.contains(&self.size)) && switch.iter().all(|name| self.switches.contains(name))
        };
        stage.when.as_ref().is_none_or(holds) && !stage.unless.as_ref().is_some_and(holds)
    }

    fn actor(&self, stage: &Stage) -> Option<Actor> {
        let author = stage.author.as_ref().map(|author| author.role_for(self.role));
        let role =
            author.or(stage.reviewers.first().map(|first| &first.role)).or(stage.run.as_ref().map(|run| &run.role));
        role.cloned().map(Actor::Role).or(stage.approval.then_some(Actor::Person))
    }

    fn stages_from(self, index: usize) -> impl Iterator<Item = &'a Stage> {
        self.workflow.stages.iter().skip(index).filter(move |stage| self.applies(stage))
    }

    /// Says who acts first, in this stage or a later one.
    pub(crate) fn next_actor(&self, index: usize) -> Option<Actor> {
        self.stages_from(index).find_map(|stage| self.actor(stage))
    }

    fn index_of(&self, label: &StateName) -> Option<usize> {
        self.workflow.stages.iter().position(|stage| stage.name == *label)
    }

    /// Says who is to act on a ticket with these labels. A done ticket has nobody.
    pub fn owner(&self, labels: &[StateName], is_briefed: bool) -> Option<Actor> {
        let stages = &self.workflow.stages;
        let Some(label) = self.workflow.labels.order.iter().find(|label| labels.contains(label)) else {
            let briefer = stages.first()?.intake.as_ref().filter(|_| !is_briefed);
            return briefer.map(|intake| Actor::Role(intake.from.clone())).or_else(|| self.next_actor(0));
        };
        let index = self.index_of(label).unwrap_or(0);
        self.actor(&stages[index]).or_else(|| self.next_actor(index + 1))
    }

    /// Says who may change the one label for the other.
    pub fn mover(&self, from: Option<&StateName>, to: &StateName) -> Option<Actor> {
        let labels = &self.workflow.labels;
        let start = from.and_then(|label| self.index_of(label)).unwrap_or(0);
        let own = self.workflow.stages.get(start).filter(|stage| self.applies(stage))?;
        if labels.rejected.as_ref() == Some(to) {
            let reviewer = own.reviewers.first().map(|first| Actor::Role(first.role.clone()));
            return from
                .filter(|label| labels.rejected_from.contains(label))
                .map(|_| reviewer.unwrap_or(Actor::Person));
        }
        let mut last = self.actor(own);
        for stage in self.stages_from(start + 1) {
            if labels.order.contains(&stage.name) {
                return last.or_else(|| self.actor(stage)).filter(|_| stage.name == *to);
            }
            last = self.actor(stage).or(last);
        }
        None
    }
}
