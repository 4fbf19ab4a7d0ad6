//! Landing by pull request. The merge queue builds and checks each head, and the ticket then leaves it: a review can take
//! days. A head is merged only while it stands on the target's tip, and only one at a time.

use woodward_proto::{Counter, Event, Hold, Note, Oid, PullState, Service, Stage, Status, TicketId};

use crate::{
    Effect, Engine, PullAction, PullNews, PullOrder,
    need::{Need, Step},
    notes::{bullets, code_block},
    queue::commit_message,
    state::{Pull, TicketState},
};

impl Engine {
    /// None: the pull request shows the work as it is.
    pub(crate) fn publishing_need(&self, ticket: &TicketState) -> Option<Need> {
        let has_base = |pull: &&Pull| self.contacts.baseless.get(ticket.id()) != Some(&pull.head.commit);
        match current(ticket).filter(has_base).filter(|_| ticket.landing.is_none() && ticket.stage.failure.is_none()) {
            None => Some(self.queue_need(ticket)),
            Some(pull) => (!pull.is_published()).then_some(Need::Host(PullAction::Publish)),
        }
    }

    pub(crate) fn merging_need(&self, ticket: &TicketState, stage: Option<&Stage>) -> Need {
        if let Some(need) = self.publishing_need(ticket) {
            return need;
        }
        let (Some(pull), Some(state)) = (current(ticket), self.pull_state(ticket)) else { return Need::PullRequest };
        let is_behind = self.surroundings.tip.as_ref().is_some_and(|tip| *tip != pull.head.base);
        let is_merge = |chore: &Effect| matches!(chore, Effect::Pull { action: PullAction::Merge, .. });
        let is_other_merging = || self.agenda.chores.values().flatten().any(is_merge) || self.is_any_merge_resting();
        match state {
            PullState::Merged { .. } | PullState::Closed | PullState::Overwritten { .. } => Need::PullRequest,
            _ if is_behind => self.queue_need(ticket),
            PullState::Ready if self.may_land() && !is_other_merging() => {
                let start = Event::MergeStarted { head: pull.head.commit.clone() };
                match stage.and_then(|stage| self.lane_need(ticket, stage)) {
                    Some(Need::Step(Step::Log(take_lane))) => Need::Step(Step::LogAll(vec![*take_lane, start])),
                    need => need.unwrap_or(Need::log(start)),
                }
            }
            _ => Need::PullRequest,
        }
    }

    fn is_any_merge_resting(&self) -> bool {
        self.contacts.resting.iter().any(|(_, id)| self.known(id).is_advancing())
    }

    /// What the host last said of the head that the ticket has now.
    fn pull_state(&self, ticket: &TicketState) -> Option<&PullState> {
        let (head, state) = self.contacts.pulls.get(ticket.id())?;
        (*head == ticket.delivery.pull.as_ref()?.head.commit).then_some(state)
    }

    pub(crate) fn pull_standing(&self, ticket: &TicketState) -> (Status, String) {
        let request = ticket.delivery.pull.as_ref().and_then(|pull| pull.request.as_ref());
        let name =
            request.map_or("its pull request".to_owned(), |request| format!("its pull request, {},", request.url));
        match (self.state.outages.get(&Service::GitHub), self.pull_state(ticket)) {
            (Some(outage), _) => (Status::Blocked, format!("{name} waits for GitHub: {}", outage.reason)),
            (_, Some(PullState::Blocked { reason })) => (Status::Blocked, format!("{name} cannot be merged: {reason}")),
            (_, Some(PullState::ChangesRequested { .. })) => {
                (Status::Blocked, format!("{name} waits for a new review"))
            }
            _ => (Status::Waiting, format!("{name} waits to be checked and merged")),
        }
    }

    /// What the ticket's pull request should be.
    pub fn pull_order(&self, id: &TicketId) -> Option<PullOrder> {
        let ticket = self.state.tickets.get(id)?;
        let (pull, message) = (ticket.delivery.pull.as_ref()?, commit_message(ticket));
        let title = message.lines().next().unwrap_or_default().to_owned();
        let issue = ticket.ticket.source.as_ref().map_or(id.to_string(), |source| format!("[{id}]({})", source.url));
        let own = ticket.ticket.verify.iter().filter(|_| !ticket.lands_a_chore());
        let checks: Vec<_> = self.policy.checks.iter().chain(own).map(String::as_str).collect();
        let brief = ticket.brief();
        let verdicts = ticket.round.reviews.iter().map(|review| format!("{}: {:?}", review.role, review.verdict));
        let fields = match &ticket.delivery.reverting {
            Some(reason) => vec![("Why", code_block(reason))],
            None => vec![
                ("Summary", brief.summary),
                ("Acceptance criteria", bullets("", &brief.criteria)),
                ("CUJs", bullets("", &brief.journeys)),
                ("The author's claims", bullets("", &ticket.round.notes)),
                ("Reviews", bullets("", verdicts)),
            ],
        };
        let passed = format!("Test scope, which passed on {}", pull.head.commit.short());
        let fields = fields.into_iter().chain([(passed.as_str(), code_block(&checks.join("\n")))]);
        let note = Note { title, ..Note::default() }.with("Issue", issue);
        Some(PullOrder {
            ticket: id.clone(),
            key: format!("{id}/{}", pull.key),
            number: pull.request.as_ref().map(|request| request.number),
            head: pull.head.clone(),
            pushed: pull.pushed.clone().map(|(commit, _)| commit),
            note: fields
                .filter(|(_, value)| !value.is_empty())
                .fold(note, |note, (name, value)| note.with(name, value)),
            message,
        })
    }

    pub(crate) fn take_pull_news(
        &mut self,
        id: &TicketId,
        action: PullAction,
        head: &Oid,
        news: Result<PullNews, String>,
    ) {
        let Some(ticket) = self.state.tickets.get(id) else { return };
        let Some(pull) = ticket.delivery.pull.as_ref() else { return };
        let is_merge = action == PullAction::Merge;
        if is_merge != pull.is_merging || (is_merge && pull.head.commit != *head) {
            return;
        }
        let is_cancelled = ticket.is_cancelled();
        let Some(news) = self.heard_from(Service::GitHub, Some(id), news) else { return };
        match news {
            PullNews::Published(request) => self.log(id, Event::PullRequestPublished { request, head: head.clone() }),
            PullNews::Withdrawn if is_cancelled => self.log(id, Event::PullRequestClosed),
            PullNews::Withdrawn => {}
            PullNews::Baseless => drop(self.contacts.baseless.insert(id.clone(), head.clone())),
            PullNews::Stands { state, tip } => {
                if is_merge && !matches!(state, PullState::Merged { .. }) {
                    self.log(id, Event::MergeAbandoned);
                }
                self.take_pull_state(id, head, state);
                tip.into_iter().for_each(|tip| self.see_tip(tip));
                self.wake_pulls();
            }
        }
    }

    pub(crate) fn wake_pulls(&mut self) {
        let waiting = std::mem::take(&mut self.agenda.merging);
        self.agenda.wake(&self.state, &waiting);
        // A pull request that waits for a lane is kept up to date too.
        self.state.lanes.values().for_each(|holder| self.agenda.wake_parked(&self.state, holder));
    }

    pub(crate) fn take_pull_state(&mut self, id: &TicketId, head: &Oid, state: PullState) {
        let ticket = self.known(id);
        let Some(pull) =
            ticket.delivery.pull.as_deref().filter(|pull| pull.head.commit == *head && !ticket.is_finished())
        else {
            return;
        };
        let stage = self.state.stage(ticket);
        let is_landing = stage.is_some_and(|stage| stage.land) || ticket.delivery.reverting.is_some();
        let is_current = current(ticket).is_some() && !ticket.round.authors.is_empty();
        // A ticket that waits for a person stays as that person will find it, unless all it wants is an approval.
        let is_free = ticket.held_for().is_none_or(|hold| *hold == Hold::Approval || !hold.needs_person());
        let url = pull.request.as_ref().map_or("its pull request", |request| &request.url).to_owned();
        // The host's checks need a moment to begin, and until then nothing seems to hold the merge.
        let is_fresh = pull.pushed.as_ref().is_some_and(|(_, time)| self.now < *time + self.policy.delivery.poll_every);
        let seen = if is_fresh && state == PullState::Ready { PullState::Pending } else { state.clone() };
        let (known, heard) = (pull.pushed.clone().map(|(commit, _)| commit), pull.heard_reviews.clone());
        self.contacts.pulls.insert(id.clone(), (head.clone(), seen));
        match state {
            PullState::Merged { commit } if is_landing && is_current => {
                self.interrupt(id, "its pull request was merged");
                self.land(id, &commit);
            }
            PullState::Merged { .. } if current(self.known(id)).is_none() => self.log(id, Event::PullRequestClosed),
            _ if !is_free => {}
            PullState::Closed => {
                self.interrupt(id, "its pull request was closed");
                self.log(id, Event::PullRequestClosed);
                self.hold(
                    id,
                    Hold::Stuck,
                    &format!("{url} was closed, and this work is not merged; a retry opens a new one"),
                );
            }
            PullState::Overwritten { head } if known.as_ref() != Some(&head) => {
                let reason =
                    format!("somebody pushed {} to {url}; a retry puts Woodward's commit in its place", head.short());
                self.interrupt(id, "its pull request was changed");
                self.log(id, Event::PullRequestOverwritten { head });
                self.hold(id, Hold::Stuck, &reason);
            }
            PullState::ChecksFailed { feedback } if is_current => self.rework(id, Counter::Reworks, feedback),
            PullState::ChangesRequested { mut reviews } if is_current => {
                reviews.retain(|(review, _)| !heard.contains(review));
                reviews.iter().for_each(|(review, _)| self.log(id, Event::ReviewHeard { review: *review }));
                if !reviews.is_empty() {
                    self.rework(id, Counter::Reworks, reviews.into_iter().map(|(_, text)| text).collect());
                }
            }
            _ => {}
        }
        if self.known(id).delivery.pull.as_ref().is_none_or(|pull| !pull.is_published())
            || self.known(id).hold.is_some()
        {
            self.contacts.pulls.remove(id);
        }
    }

    fn interrupt(&mut self, id: &TicketId, reason: &str) {
        self.withdraw(id, reason);
        if self.known(id).hold.is_some() {
            self.log(id, Event::TicketFreed { reason: reason.to_owned() });
        }
    }
}

/// The pull request, if its head was made from the work as it is.
fn current(ticket: &TicketState) -> Option<&Pull> {
    ticket.delivery.pull.as_deref().filter(|pull| pull.work.as_ref() == ticket.work.as_ref().map(|work| &work.commit))
}
