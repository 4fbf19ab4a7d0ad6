//! Providers that refuse to serve, and when they are tried again.

use std::time::Duration;

use woodward_proto::{Event, Timestamp};

use crate::{engine::Core, recorder, rules::obstacles::Obstacle, state::ProviderPause, text::short_reason};

/// A rate limit that names no time is waited out for this many back-offs, doubled each time that it recurs.
const RATE_LIMIT_BACKOFFS: u32 = 30;
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_mins(30);

pub(crate) fn pause_for_rate_limit(core: &mut Core, provider: &str, until: Option<Timestamp>, details: &str) {
    let (paused, backoff) = (core.state().paused_providers.get(provider).cloned(), core.policy().retry_backoff);
    let strikes = core.budget.rate_limits.entry(provider.to_owned()).or_default();
    let wait = backoff.saturating_mul(RATE_LIMIT_BACKOFFS << (*strikes).min(10));
    *strikes += u32::from(paused.is_none());
    // A reset time that has passed was wrong, and to trust it would start an agent every second for ever.
    let named =
        until.filter(|until| *until > core.now()).map(|until| until.max(core.after(core.policy().retry_backoff)));
    let until = Some(named.unwrap_or_else(|| core.after(wait.min(MAX_RATE_LIMIT_WAIT))));
    if paused.is_none_or(|pause| pause.until.is_some() && named > pause.until) {
        let reason = format!("it reached a usage limit: {}", short_reason(details));
        recorder::log_project(core, Event::ProviderPaused { provider: provider.to_owned(), until, reason });
    }
}

pub(crate) fn forget_rate_limits(core: &mut Core, provider: &str) {
    core.budget.rate_limits.remove(provider);
}

pub(crate) fn pause_for_key(core: &mut Core, provider: &str, details: &str) {
    if core.state().paused_providers.get(provider).is_none_or(|pause| pause.until.is_some()) {
        let reason = format!("it refused the key or the login: {}", short_reason(details));
        recorder::log_project(core, Event::ProviderPaused { provider: provider.to_owned(), until: None, reason });
    }
}

pub(crate) fn resume_providers(core: &mut Core, is_due: impl Fn(&ProviderPause) -> bool) {
    let due = core.state().paused_providers.iter().filter(|(_, pause)| is_due(pause));
    for provider in due.map(|(provider, _)| provider.clone()).collect::<Vec<_>>() {
        recorder::log_project(core, Event::ProviderResumed { provider });
    }
}

pub(crate) fn provider_obstacle(core: &Core, provider: &str) -> Option<Obstacle> {
    let ProviderPause { until, reason } = core.state().paused_providers.get(provider)?;
    Some(match until {
        Some(until) => Obstacle { reason: format!("{provider} is paused until {until:.0}: {reason}"), remedy: None },
        None => Obstacle::new(
            format!("{provider} is paused: {reason}"),
            "log in again or mend the key, then: woodward resume",
        ),
    })
}
