//! Carries out the core's requests to Linear, GitHub and the git remote. Each is safe to repeat.

pub(crate) mod preflight;

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use tokio::sync::{Mutex, Semaphore};
use woodward_config::Settings;
use woodward_core::{MirrorOrder, Poll, PollOrder, PullAction, PullNews, PullOrder, Sighting};
use woodward_git::Landing;
use woodward_proto::{AttemptDir, Oid, PullState, SETTINGS_FILE, Service, Timestamp};
use woodward_tracker::{Delivery, GitHub, Linear, Proposal, Tracker};

use crate::{
    error::Error,
    runtime::shell::Shell,
    util::{blocking, crash},
};

/// Watched issues are read at every such poll, changed or not.
const REFRESH_EVERY: u64 = 10;
const PARALLEL_WRITES: usize = 4;

/// The error is the reason, for a person.
type Outcome<T> = Result<T, String>;

pub(crate) struct Services {
    linear: Option<Linear>,
    github: Option<GitHub>,
    seen: BTreeMap<Service, Mutex<Seen>>,
    writes: Semaphore,
    /// Fetches, pushes and merges take turns.
    remote: Mutex<()>,
}

#[derive(Default)]
struct Seen {
    polls: u64,
    /// The version of each issue that the core has judged.
    versions: HashMap<String, String>,
}

impl Services {
    pub fn new(settings: &Settings) -> crate::error::Result<Self> {
        let unusable = |cause: woodward_tracker::Error| Error::usage(cause.to_string());
        let (services, backoff) = (settings.services.clone(), settings.policy.retry_backoff);
        let linear =
            services.linear.map(|linear| Linear::new(linear, &key(Service::Linear)?, backoff).map_err(unusable));
        let github =
            services.github.map(|github| GitHub::new(github, &key(Service::GitHub)?, backoff).map_err(unusable));
        if github.is_some() {
            woodward_process::withhold(Service::GitHub.key_variable());
        }
        Ok(Self {
            linear: linear.transpose()?,
            github: github.transpose()?,
            seen: Service::ALL.map(|service| (service, Mutex::default())).into(),
            writes: Semaphore::new(PARALLEL_WRITES),
            remote: Mutex::new(()),
        })
    }

    fn github(&self) -> Outcome<&GitHub> {
        self.github.as_ref().ok_or_else(|| format!("{SETTINGS_FILE} has no [github]"))
    }

    fn tracker(&self, service: Service) -> Outcome<Tracker<'_>> {
        match service {
            Service::Linear => {
                self.linear.as_ref().map(Tracker::Linear).ok_or_else(|| format!("{SETTINGS_FILE} has no [linear]"))
            }
            Service::GitHub => self.github().map(Tracker::GitHub),
        }
    }
}

pub(crate) fn key(service: Service) -> crate::error::Result<String> {
    let variable = service.key_variable();
    std::env::var(variable).ok().filter(|key| !key.trim().is_empty()).ok_or_else(|| {
        Error::usage(format!("{SETTINGS_FILE} sets up {service}, and {variable} is not set"))
            .with_hint(format!("export {variable} with a key that may read and write issues"))
    })
}

/// Git may quote a remote's URL, and that may hold the token.
pub(crate) fn without_token(text: &str) -> String {
    key(Service::GitHub).map_or_else(|_| text.to_owned(), |token| text.replace(token.trim(), "[key]"))
}

fn reason(cause: woodward_tracker::Error) -> String {
    cause.to_string()
}

pub(crate) async fn mirror(shell: &Shell, order: MirrorOrder) -> Outcome<Option<Timestamp>> {
    let _turn = shell.services.writes.acquire().await;
    let attempts = AttemptDir::parent(&shell.project.state_dir);
    let delivery = Delivery { issue: &order.source.id, key: &order.key, write: &order.write, attempts: &attempts };
    let time = shell.services.tracker(order.source.service)?.write(delivery).await.map_err(reason)?;
    if time.is_some() {
        crash::point("commented");
    }
    Ok(time)
}

pub(crate) async fn poll(shell: &Arc<Shell>, service: Service, order: PollOrder) -> Poll {
    let mut poll = Poll::default();
    let issues = poll_issues(shell, service, &order, &mut poll).await;
    let has_pulls = service == Service::GitHub && shell.settings().policy.delivery.lands_by_pull_request;
    let pulls = if has_pulls { poll_pulls(shell, &order, &mut poll).await } else { Ok(()) };
    Poll { failure: issues.and(pulls).err(), ..poll }
}

/// Reads only the issues that have changed, since both services ration requests.
async fn poll_issues(shell: &Shell, service: Service, order: &PollOrder, poll: &mut Poll) -> Outcome<()> {
    let (tracker, mut seen) = (shell.services.tracker(service)?, shell.services.seen[&service].lock().await);
    let listed = tracker.list().await.map_err(reason)?;
    seen.polls += 1;
    if seen.polls % REFRESH_EVERY == 0 {
        // One that has left the list has no version that could change.
        seen.versions.retain(|id, version| !order.watched.contains(id) && !version.is_empty());
    }
    let mut versions: Vec<_> = listed.into_iter().map(|issue| (issue.id, issue.version)).collect();
    // One that has left the list may have been cancelled.
    let unlisted: Vec<_> = order.open.keys().filter(|id| versions.iter().all(|(listed, _)| listed != *id)).collect();
    versions.extend(unlisted.into_iter().map(|id| (id.clone(), String::new())));
    versions.retain(|(id, version)| !order.finished.contains(id) && seen.versions.get(id) != Some(version));
    if !versions.is_empty() {
        let problem =
            |problems: Vec<woodward_proto::Problem>| problems.iter().map(ToString::to_string).collect::<String>();
        poll.workflow = Some(shell.settings().workflow(None).map_err(problem)?);
    }
    for (id, version) in versions {
        let known = order.open.get(&id).cloned();
        // It cannot be judged while it is owed a write, so it stays due.
        let is_judged = known.as_ref().is_none_or(|(_, writes)| writes.is_some());
        poll.sightings.extend(tracker.issue(&id).await.map_err(reason)?.map(|issue| Sighting { known, issue }));
        seen.versions.extend(is_judged.then_some((id, version)));
    }
    Ok(())
}

/// The pull requests are read first, so that the target then holds every merge among them.
async fn poll_pulls(shell: &Arc<Shell>, order: &PollOrder, poll: &mut Poll) -> Outcome<()> {
    let _turn = shell.services.remote.lock().await;
    let mut pulls = Vec::new();
    for pull in &order.pulls {
        pulls.push((pull.ticket.clone(), pull.head.commit.clone(), state_of(shell, pull).await?));
    }
    let tip = follow(shell).await?;
    for (ticket, head, state) in pulls {
        poll.pulls.push((ticket, head, confirmed(shell, state, &tip).await));
    }
    poll.tip = Some(tip);
    Ok(())
}

async fn state_of(shell: &Arc<Shell>, order: &PullOrder) -> Outcome<PullState> {
    let number = order.number.ok_or("the pull request is not open yet")?;
    Ok(match shell.services.github()?.pull_state(number, &order.head.commit).await.map_err(reason)? {
        // GitHub learns of a push a moment after it.
        PullState::Overwritten { .. } => match remote_head(shell, order).await? {
            Some(head) if head != order.head.commit => PullState::Overwritten { head },
            _ => PullState::Pending,
        },
        state => state,
    })
}

/// The host's word is a claim too: a merge counts once the target holds it.
async fn confirmed(shell: &Arc<Shell>, state: PullState, tip: &Oid) -> PullState {
    let PullState::Merged { commit } = state.clone() else { return state };
    let tip = tip.clone();
    match git(shell, move |landing, _| landing.is_ancestor(&commit, &tip)).await {
        Ok(true) => state,
        _ => PullState::Blocked { reason: "it was merged, but the target does not hold that commit".into() },
    }
}

pub(crate) async fn pull(shell: &Arc<Shell>, action: PullAction, order: PullOrder) -> Outcome<PullNews> {
    let site = shell.site();
    let secrets = blocking(move || crate::driver::redaction::known_secrets(&site)).await;
    let order = PullOrder { message: secrets.redact(&order.message), note: secrets.redact_all(order.note), ..order };
    let _turn = shell.services.remote.lock().await;
    match (action, order.number) {
        (PullAction::Publish, _) => publish(shell, &order).await,
        (PullAction::Merge, Some(number)) => merge(shell, &order, number).await,
        (PullAction::Withdraw, Some(number)) => {
            shell.services.github()?.withdraw(number).await.map(|()| PullNews::Withdrawn).map_err(reason)
        }
        (_, None) => Err("the pull request is not open yet".into()),
    }
}

async fn publish(shell: &Arc<Shell>, order: &PullOrder) -> Outcome<PullNews> {
    let (branch, head, there) = (order.ticket.branch(), order.head.clone(), remote_head(shell, order).await?);
    match there {
        Some(there) if there == head.commit => {}
        Some(there) if order.pushed.as_ref().is_some_and(|pushed| *pushed != there) => {
            return Ok(PullNews::Stands { state: PullState::Overwritten { head: there }, tip: None });
        }
        _ => {
            let branch = branch.clone();
            let push = move |landing: &Landing, remote: &str| {
                // The user's own commits, which they have not pushed, must not leave with ours.
                let is_public = landing.is_ancestor(&head.base, &landing.fetch(remote)?)?;
                is_public.then(|| landing.push(remote, &branch, there.as_ref(), Some(&head.commit))).transpose()
            };
            if git(shell, push).await?.is_none() {
                // This fails for as long as the target has such commits.
                return follow(shell).await.map(|_| PullNews::Baseless);
            }
        }
    }
    let proposal = Proposal { branch: &branch, target: &shell.target, note: &order.note, key: &order.key };
    let request = shell.services.github()?.propose(proposal).await.map_err(reason)?;
    crash::point("published");
    Ok(PullNews::Published(request))
}

async fn merge(shell: &Arc<Shell>, order: &PullOrder, number: u64) -> Outcome<PullNews> {
    let mut state = state_of(shell, order).await?;
    if state == PullState::Ready && follow(shell).await? == order.head.base {
        state = shell.services.github()?.merge(number, &order.head.commit, &order.message).await.map_err(reason)?;
        crash::point("merged");
    }
    let tip = follow(shell).await?;
    let state = confirmed(shell, state, &tip).await;
    if matches!(state, PullState::Merged { .. }) {
        // The host may have deleted the branch itself, and one that stays does no harm.
        let (branch, head) = (order.ticket.branch(), order.head.commit.clone());
        let _ = git(shell, move |landing, remote| landing.push(remote, &branch, Some(&head), None)).await;
    }
    Ok(PullNews::Stands { state, tip: Some(tip) })
}

async fn remote_head(shell: &Arc<Shell>, order: &PullOrder) -> Outcome<Option<Oid>> {
    let branch = order.ticket.branch();
    git(shell, move |landing, remote| landing.remote_branch(remote, &branch)).await
}

/// Brings the target up to the remote's, and gives its tip.
async fn follow(shell: &Arc<Shell>) -> Outcome<Oid> {
    git(shell, |landing, remote| {
        let tip = landing.fetch(remote)?;
        Ok(landing.follow(&tip)?.map(|()| tip))
    })
    .await?
}

/// The step gets the remote's name.
async fn git<T: Send + 'static>(
    shell: &Arc<Shell>,
    step: impl FnOnce(&Landing, &str) -> woodward_git::Result<T> + Send + 'static,
) -> Outcome<T> {
    let remote =
        shell.project.settings.services.github.as_ref().map(|github| github.remote.clone()).unwrap_or_default();
    let landing = shell.landing();
    blocking(move || step(&landing, &remote)).await.map_err(|error| without_token(&Error::from(error).in_full()))
}
