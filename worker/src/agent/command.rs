//! Any program as an agent: the prompt on stdin, events on stdout.

use std::time::Duration;

use tokio::time::Instant;
use woodward_proto::Ending;

use super::{Stage, desk::Desk, exit_code, words::Words};
use crate::{
    excerpt::{Excerpt, last_line},
    supervise::{End, Listener, Stream, supervise},
};

/// An agent that has reported, and then neither printed nor changed a file for this long, is not going to exit.
const QUIET_AFTER_REPORT: Duration = Duration::from_secs(10);

pub(super) async fn run(stage: &Stage<'_>) -> Ending {
    let (desk, briefing) = (stage.desk, stage.briefing);
    let mut output =
        Output { desk, words: Words::new(desk, &briefing.prompt), excerpt: Excerpt::new(), has_pending_report: false };
    let end = supervise(&desk.attempt, stage.launch(&briefing.spec.command, &briefing.prompt), &mut output).await;
    output.words.flush();
    match end {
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
    has_pending_report: bool,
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
            self.has_pending_report = self.words.has_pending_report();
        }
    }

    fn dismiss_at(&self) -> Option<Instant> {
        let pending = || self.has_pending_report.then(|| self.desk.attempt.pulse.last_active() + QUIET_AFTER_REPORT);
        self.desk.farewell(QUIET_AFTER_REPORT).or_else(pending)
    }

    async fn nudged(&self) {
        self.desk.nudge.notified().await;
    }
}
