//! Carries out the core's requests to Linear, GitHub and the git remote. Each is safe to repeat.

pub(crate) mod clients;
pub(crate) mod preflight;
pub(crate) mod pulls;

use woodward_core::{MirrorOrder, Poll, PollOrder, Sighting};
use woodward_proto::{AttemptDir, Service, Timestamp};
use woodward_tracker::Delivery;

use self::clients::{TrackerResult, Trackers, reason};
use crate::util::crash;

/// Watched issues are read at every such poll, changed or not.
const REFRESH_EVERY: u64 = 10;

pub(crate) async fn mirror(trackers: &Trackers, order: MirrorOrder) -> TrackerResult<Option<Timestamp>> {
    let _turn = trackers.writes.acquire().await;
    let attempts = AttemptDir::parent(&trackers.live.project.state_dir);
    let delivery = Delivery { issue: &order.source.id, key: &order.key, write: &order.write, attempts: &attempts };
    let time = trackers.tracker(order.source.service)?.write(delivery).await.map_err(reason)?;
    if time.is_some() {
        crash::point("commented");
    }
    Ok(time)
}

pub(crate) async fn poll(trackers: &Trackers, service: Service, order: PollOrder) -> Poll {
    let mut poll = Poll::default();
    let issues = poll_issues(trackers, service, &order, &mut poll).await;
    let has_pulls = service == Service::GitHub && trackers.live.settings().policy.delivery.lands_by_pull_request;
    let pulls = if has_pulls { pulls::poll(trackers, &order, &mut poll).await } else { Ok(()) };
    Poll { failure: issues.and(pulls).err(), ..poll }
}

/// Reads only the issues that have changed, since both services ration requests.
async fn poll_issues(trackers: &Trackers, service: Service, order: &PollOrder, poll: &mut Poll) -> TrackerResult<()> {
    let (tracker, mut seen) = (trackers.tracker(service)?, trackers.seen[&service].lock().await);
    let listed = tracker.list().await.map_err(reason)?;
    seen.polls += 1;
    if seen.polls % REFRESH_EVERY == 0 {
        // An issue that has left the list has no version that could change.
        seen.versions.retain(|id, version| !order.watched.contains(id) && !version.is_empty());
    }
    let mut versions: Vec<_> = listed.into_iter().map(|issue| (issue.id, issue.version)).collect();
    // An issue that has left the list may have been cancelled.
    let unlisted: Vec<_> = order.open.keys().filter(|id| versions.iter().all(|(listed, _)| listed != *id)).collect();
    versions.extend(unlisted.into_iter().map(|id| (id.clone(), String::new())));
    versions.retain(|(id, version)| !order.finished.contains(id) && seen.versions.get(id) != Some(version));
    if !versions.is_empty() {
        let problem =
            |problems: Vec<woodward_proto::Problem>| problems.iter().map(ToString::to_string).collect::<String>();
        poll.workflow = Some(trackers.live.settings().workflow(None).map_err(problem)?);
    }
    for (id, version) in versions {
        let known = order.open.get(&id).cloned();
        // An issue cannot be judged while it is owed a write, so it stays due.
        let is_judged = known.as_ref().is_none_or(|(_, writes)| writes.is_some());
        poll.sightings.extend(tracker.issue(&id).await.map_err(reason)?.map(|issue| Sighting { known, issue }));
        seen.versions.extend(is_judged.then_some((id, version)));
    }
    Ok(())
}
