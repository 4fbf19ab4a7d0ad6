//! One start of Claude Code or Codex: from the prompt to the model's last word.

use std::{collections::HashMap, time::Duration};

use tokio::time::Instant;
use woodward_proto::{AgentKind, Ending, Signal, Timestamp, Usage, clip};

use super::{
    Conversation,
    dialect::{Dialect, Happening, Order},
    rollout::{Rollout, Tally},
};
use crate::{
    agent::{Stage, exit_code, lines::Lines, permit, words::Words},
    environment,
    excerpt::Excerpt,
    guard::Exit,
    job::broken,
    supervise::{End, Launch, Listener, Stream, supervise},
};

/// A longer line is a tool's output, such as an image, and is passed over.
const MAX_LINE_BYTES: usize = 4 << 20;
const MAX_SHOWN_BYTES: usize = 4000;
/// After its report the model still writes a last message, and only then is the cost known.
const QUIET_AFTER_REPORT: Duration = Duration::from_mins(2);
const EXIT_PATIENCE: Duration = Duration::from_secs(10);
/// Claude Code gives up before this by itself. Codex would sit out a Retry-After of any length.
const RATE_LIMIT_PATIENCE: Duration = Duration::from_mins(4);
/// Codex prints nothing while its sub-agents work. No model answers faster than this.
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// An attempt's part of a conversation.
pub(super) struct Talk<'a> {
    stage: &'a Stage<'a>,
    dialect: Dialect,
    pub conversation: Option<Conversation>,
    pub has_begun: bool,
    words: Words,
    /// This attempt's cost, up to the last total that the program gave.
    spent: Usage,
    /// The requests since that total.
    requests: HashMap<String, Usage>,
    rollout: Option<Rollout>,
    recorded: Tally,
    /// A start ended with no count, so the whole share is taken as spent.
    is_unreported: bool,
}

impl<'a> Talk<'a> {
    pub fn new(stage: &'a Stage<'a>, dialect: Dialect, conversation: Option<Conversation>) -> Self {
        let words = Words::new(stage.desk, &stage.briefing.prompt);
        Self {
            stage,
            dialect,
            conversation,
            has_begun: false,
            words,
            spent: Usage::default(),
            requests: HashMap::new(),
            rollout: (stage.briefing.spec.kind == AgentKind::Codex).then(|| Rollout::new(&stage.briefing.spec)),
            recorded: Tally::default(),
            is_unreported: false,
        }
    }

    pub async fn turn(&mut self, prompt: &str) -> Ending {
        let (stage, desk) = (self.stage, self.stage.desk);
        if desk.meter.must_stop() || self.is_unreported {
            return Ending::BudgetSpent;
        }
        let budget_usd = stage.briefing.share.usd.map(|share| share - self.spent.cost_usd);
        let own =
            stage.variables.iter().filter(|(name, _)| [environment::SOCKET, environment::PACKET].contains(&&**name));
        let server_env: Vec<_> = own.map(|(name, value)| (&**name, value.to_string_lossy().into_owned())).collect();
        let command = (self.dialect.command)(&Order {
            spec: &stage.briefing.spec,
            may_write: desk.attempt.assignment.job.writes(),
            is_confined: stage.sandbox.is_some(),
            resume: self.conversation.as_ref().map(|conversation| &*conversation.id),
            budget_usd,
            woodward: &woodward_process::own_program(),
            server_env: &server_env,
        });
        // An interrupted Claude Code still says what it has spent, which a terminated one does not.
        let launch = Launch { interrupts_first: true, ..stage.launch(&command, prompt) };
        let mut turn = Turn::new(self);
        let end = supervise(&desk.attempt, launch, &mut turn).await;
        turn.hear(Stream::Stdout, b"\n");
        turn.follow_rollout();
        if turn.lacks_count(&end) && stage.briefing.share != Default::default() {
            turn.talk.is_unreported = true;
            desk.attempt.send(Signal::Unreported);
        }
        turn.ending(end, &command)
    }

    fn send_spent(&self) {
        let mut spent = self.spent;
        self.requests.values().for_each(|request| spent += *request);
        spent += self.recorded.delegated;
        if let Some(known) = &self.conversation {
            spent += self.recorded.answered.since(&known.total);
        }
        if spent != Usage::default() {
            self.stage.desk.meter.read(spent);
            self.stage.desk.attempt.send(Signal::Spent(spent));
        }
    }
}

struct Turn<'t, 'a> {
    talk: &'t mut Talk<'a>,
    lines: Lines,
    /// Whatever the program printed that is not its protocol.
    complaints: Excerpt,
    /// When Codex's records were last read.
    looked: Instant,
    /// The model has answered since the program's last total.
    is_uncounted: bool,
    trouble: Option<Trouble>,
    limited_until: Option<Timestamp>,
    ended: Option<(Ending, Instant)>,
}

/// Failed requests, with no sign of a successful one since the first.
struct Trouble {
    ending: Ending,
    give_up_at: Option<Instant>,
}

impl<'t, 'a> Turn<'t, 'a> {
    fn new(talk: &'t mut Talk<'a>) -> Self {
        let lines = Lines::new(MAX_LINE_BYTES);
        let (complaints, looked) = (Excerpt::new(), Instant::now());
        Self { talk, lines, complaints, looked, is_uncounted: false, trouble: None, limited_until: None, ended: None }
    }

    fn follow(&mut self, happening: Happening) {
        let (desk, talk) = (self.talk.stage.desk, &mut *self.talk);
        let attempt = &desk.attempt;
        if matches!(
            happening,
            Happening::Said(_) | Happening::Called(_) | Happening::Shown(_) | Happening::Requested { .. }
        ) {
            attempt.pulse.touch();
            (self.trouble, self.ended) = (None, None);
        }
        match happening {
            Happening::Said(_) | Happening::Called(_) | Happening::Requested { .. } => self.is_uncounted = true,
            Happening::Total(total) if total != Usage::default() => self.is_uncounted = false,
            _ => {}
        }
        let show = |text: &str| attempt.show_line(text);
        match happening {
            Happening::Began(id) => {
                talk.has_begun = true;
                let total = talk.conversation.as_ref().map(|conversation| conversation.total).unwrap_or_default();
                talk.conversation = Some(Conversation { id, total });
                attempt.is_now("waiting for the model");
            }
            Happening::Said(text) => {
                show(&text);
                attempt.is_now(&text);
                talk.words.push(text.as_bytes());
                talk.words.flush();
            }
            Happening::Called(call) => {
                show(&format!("> {}", clip(&call, MAX_SHOWN_BYTES)));
                attempt.is_now(&call);
            }
            Happening::Ran(command) => permit::record(desk, &command),
            Happening::Shown(output) => {
                clip(&output, MAX_SHOWN_BYTES).lines().for_each(|line| show(&format!("    {line}")));
            }
            Happening::Requested { id, usage } => {
                if talk.requests.insert(id, usage) != Some(usage) {
                    talk.send_spent();
                }
            }
            // A start that failed reports a total of nothing.
            Happening::Total(total) if total == Usage::default() => {}
            Happening::Total(total) => {
                let before = talk.conversation.as_mut().map(|known| std::mem::replace(&mut known.total, total));
                // A total below the last one was counted afresh.
                let before = before.filter(|before| before.tokens() <= total.tokens()).unwrap_or_default();
                talk.spent += total.since(&before);
                talk.requests.clear();
                talk.send_spent();
            }
            Happening::LimitedUntil(time) => self.limited_until = Some(time),
            Happening::Retrying(ending) => self.note_trouble(ending),
            Happening::Ended(ending) => self.ended = Some((ending, Instant::now())),
        }
    }

    fn follow_rollout(&mut self) {
        self.looked = Instant::now();
        let (Some(rollout), Some(known)) = (&mut self.talk.rollout, &self.talk.conversation) else { return };
        if !self.talk.has_begun {
            return;
        }
        let tally = rollout.look(&known.id);
        // The record may lag behind what was printed.
        let is_ahead = tally.total.tokens() > known.total.tokens();
        if std::mem::replace(&mut self.talk.recorded, tally) == tally {
            return;
        }
        self.talk.stage.desk.attempt.pulse.touch();
        if is_ahead { self.follow(Happening::Total(tally.total)) } else { self.talk.send_spent() }
    }

    /// Whether the program may have spent what it never told.
    fn lacks_count(&self, end: &End) -> bool {
        let was_killed = matches!(end, End::ByItself(Exit::Signal(_))) && self.talk.has_begun && self.ended.is_none();
        (self.is_uncounted || was_killed) && !self.talk.rollout.as_ref().is_some_and(Rollout::is_found)
    }

    fn note_trouble(&mut self, ending: Ending) {
        let earlier = self.trouble.take().filter(|earlier| same_kind(&earlier.ending, &ending));
        let (details, give_up_at) = match &ending {
            // One refusal may only mean that a login needed refreshing.
            Ending::Unauthorized { details } => (details, earlier.map(|_| Instant::now())),
            Ending::RateLimited { details, .. } => {
                (details, earlier.map_or(Some(Instant::now() + RATE_LIMIT_PATIENCE), |earlier| earlier.give_up_at))
            }
            Ending::Broken { reason } => (reason, None),
            _ => return,
        };
        let attempt = &self.talk.stage.desk.attempt;
        attempt.note(details);
        attempt.is_now(details);
        self.trouble = Some(Trouble { ending, give_up_at });
    }

    fn ending(self, end: End, command: &[String]) -> Ending {
        let stage = self.talk.stage;
        let (trouble, said) = (self.trouble.map(|trouble| trouble.ending), self.ended.map(|(ending, _)| ending));
        let ending = match end {
            End::Stopped => return Ending::Stopped,
            // The work is done and reported, whatever became of the last message.
            _ if stage.desk.report().is_some() => return Ending::Finished,
            End::TimedOut => trouble.unwrap_or_else(|| stage.timed_out()),
            End::Dismissed if stage.desk.meter.must_stop() && said != Some(Ending::Finished) => Ending::BudgetSpent,
            End::Dismissed => trouble.or(said).unwrap_or(Ending::Finished),
            End::ByItself(exit) => match exit_code(exit, command) {
                Err(ending) => ending,
                Ok(code) => said.unwrap_or_else(|| {
                    let output = self.complaints.text(&stage.desk.attempt, "");
                    broken(format!("the agent exited with code {code} before it had finished:\n{output}"))
                }),
            },
        };
        match ending {
            Ending::RateLimited { until, details } => {
                Ending::RateLimited { until: until.or(self.limited_until), details }
            }
            ending => ending,
        }
    }
}

fn same_kind(a: &Ending, b: &Ending) -> bool {
    std::mem::discriminant(a) == std::mem::discriminant(b)
}

impl Listener for Turn<'_, '_> {
    fn hear(&mut self, stream: Stream, bytes: &[u8]) {
        let attempt = &self.talk.stage.desk.attempt;
        if stream == Stream::Stderr {
            return self.complaints.record(attempt, bytes);
        }
        let mut happenings = Vec::new();
        self.lines.push(bytes, |line| match serde_json::from_slice(line) {
            Ok(json) => happenings.extend((self.talk.dialect.read)(&json)),
            Err(_) if line.is_empty() || line.len() == MAX_LINE_BYTES => {}
            Err(_) => self.complaints.record(attempt, &[line, b"\n"].concat()),
        });
        happenings.into_iter().for_each(|happening| self.follow(happening));
    }

    fn look_around(&mut self) {
        if self.looked.elapsed() >= LOOK_EVERY {
            self.follow_rollout();
        }
    }

    fn dismiss_at(&self) -> Option<Instant> {
        let after_end = self.ended.as_ref().map(|(_, time)| *time + EXIT_PATIENCE);
        let in_trouble = self.trouble.as_ref().and_then(|trouble| trouble.give_up_at);
        // A program that has ended its turn spends no more.
        let at_share = (self.talk.stage.desk.meter.must_stop() && self.ended.is_none()).then(Instant::now);
        [at_share, after_end, in_trouble, self.talk.stage.desk.farewell(QUIET_AFTER_REPORT)].into_iter().flatten().min()
    }

    async fn nudged(&self) {
        tokio::select! {
            () = self.talk.stage.desk.nudge.notified() => {}
            () = tokio::time::sleep_until(self.looked + LOOK_EVERY), if self.talk.rollout.is_some() => {}
        }
    }
}
