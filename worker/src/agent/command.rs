//! Any program as an agent: the prompt on stdin, events on stdout.

use std::time::Duration;

use tokio::time::Instant;
use woodward_proto::{Ending, Signal};

use super::{
    Stage,
    desk::{Desk, LONGEST_FAREWELL},
    exit_code,
    words::Words,
};
use crate::{
    excerpt::{Excerpt, last_line},
    guard::Exit,
    supervise::{End, Listener, Stream, supervise},
};

/// An agent that has reported, and then neither printed nor changed a file for this long, is not going to exit.
const QUIET_AFTER_REPORT: Duration = Duration::from_secs(10);

pub(super) async fn run(stage: &Stage<'_>) -> Ending {
    let (desk, briefing) = (stage.desk, stage.briefing);
    let mut output =
        Output { desk, words: Words::new(desk, &briefing.prompt), excerpt: Excerpt::new(), pending_since: None };
    let has_started = !desk.attempt.is_stopping();
    let end = supervise(&desk.attempt, stage.launch(&briefing.spec.command, &briefing.prompt), &mut output).await;
    match end {
        End::Dismissed if desk.meter.must_stop() => output.words.break_off(),
        End::ByItself(Exit::Code(_)) | End::Dismissed => output.words.flush(),
        _ => output.words.break_off(),
    }
    let was_cut_short = matches!(end, End::Stopped | End::TimedOut | End::ByItself(Exit::Signal(_)));
    if was_cut_short && has_started && desk.report().is_none() && !desk.meter.has_counted_events() {
        desk.attempt.send(Signal::Unreported);
    }
    match end {
        End::Dismissed if desk.meter.must_stop() && desk.report().is_none() => Ending::BudgetSpent,
        End::ByItself(exit) => match exit_code(exit, &briefing.spec.command) {
            Ok(0) => Ending::Finished,
            Ok(code) => Ending::Exited { code, output: output.excerpt.text(&desk.attempt, "") },
            Err(ending) => ending,
        },
        End::Dismissed => {
            desk.attempt.note("The agent had reported and did not exit, so it was ended.");
            Ending::Finished
        }
        End::TimedOut => stage.timed_out(),
        End::Stopped => Ending::Stopped,
    }
}

struct Output<'a> {
    desk: &'a Desk,
    words: Words,
    excerpt: Excerpt,
    /// Since when the output has ended in a report that only lacks a sign of its end.
    pending_since: Option<Instant>,
}

impl Listener for Output<'_> {
    fn hear(&mut self, stream: Stream, bytes: &[u8]) {
        let attempt = &self.desk.attempt;
        attempt.pulse.touch();
        self.excerpt.record(attempt, bytes);
        if let Some(line) = last_line(bytes).filter(|line| !line.starts_with(['{', '*'])) {
            attempt.is_now(&line);
        }
        if stream == Stream::Stdout {
            self.words.push(bytes);
            self.pending_since =
                self.words.has_pending_report().then(|| self.pending_since.unwrap_or_else(Instant::now));
        }
    }

    fn dismiss_at(&self) -> Option<Instant> {
        if self.desk.meter.must_stop() {
            return Some(Instant::now());
        }
        let quiet = self.desk.attempt.pulse.last_active() + QUIET_AFTER_REPORT;
        let pending = || self.pending_since.map(|since| quiet.min(since + LONGEST_FAREWELL));
        self.desk.farewell(QUIET_AFTER_REPORT).or_else(pending)
    }

    async fn nudged(&self) {
        self.desk.nudge.notified().await;
    }
}
