//! Keeps a subscription's login fresh while its agent runs.
//!
//! Both programs renew a login by taking locks and renaming a file in the folder that also holds their settings, so
//! neither can do it in the sandbox. The program is started outside it instead, with a command that calls no model. It
//! then takes turns with the user's own sessions by its own locks, and the agent finds the new token in the file.

use std::{
    cell::Cell, collections::BTreeMap, convert::Infallible, env, fs, io, path::PathBuf, process::Command, thread,
    time::Duration,
};

use serde_json::Value;
use tokio::time::{Instant, sleep};
use woodward_process::{Bounded, run_bounded, sandbox::Sandbox};
use woodward_proto::{AgentSpec, Ending, Timestamp};

use crate::attempt::AttemptContext;

/// Neither program renews a login any earlier than this before it expires.
const NOTICE: Duration = Duration::from_mins(5);
const LOOK_EVERY: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_mins(1);
const SLOWEST_ANSWER: Duration = Duration::from_secs(45);
const PATIENCE: Duration = Duration::from_mins(2);
const MAX_OUTPUT_BYTES: usize = 400;

#[derive(Clone)]
pub(crate) struct AgentLogin {
    pub program: String,
    /// The arguments with which the program renews a login that is due, and does little else.
    pub renewal: Vec<&'static str>,
    pub file: PathBuf,
    pub expiry: fn(&Value) -> Option<Timestamp>,
}

impl AgentLogin {
    fn expiry(&self) -> Option<Timestamp> {
        (self.expiry)(&serde_json::from_slice(&fs::read(&self.file).ok()?).ok()?)
    }

    fn is_due(&self) -> bool {
        match self.expiry() {
            Some(expiry) => expiry < Timestamp::now() + NOTICE,
            // Only the program knows when a login in the Keychain is due.
            None => cfg!(target_os = "macos") && !self.file.exists(),
        }
    }

    /// Runs the renewal, whose stdin stays open until the file has changed.
    fn wait_for(&self, mut renewal: Command) -> io::Result<Bounded> {
        let (before, start, (stdin, open)) = (self.expiry(), Instant::now(), io::pipe()?);
        renewal.stdin(stdin);
        thread::scope(|scope| {
            let running = scope.spawn(|| run_bounded(renewal, PATIENCE, MAX_OUTPUT_BYTES));
            let is_unchanged = || before.is_some() && self.expiry() == before;
            while is_unchanged() && !running.is_finished() && start.elapsed() < SLOWEST_ANSWER {
                thread::sleep(Duration::from_millis(100));
            }
            drop(open);
            running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

#[derive(Default)]
pub(crate) struct Logins {
    logins: Vec<AgentLogin>,
    variables: BTreeMap<String, String>,
    /// A program that lies here may be an agent's work.
    writable: Vec<PathBuf>,
    not_before: Cell<Option<Instant>>,
}

impl Logins {
    pub fn new(logins: Vec<AgentLogin>, spec: &AgentSpec, sandbox: &Sandbox) -> Self {
        let writable = sandbox.write.iter().filter_map(|path| path.canonicalize().ok()).collect();
        Self { logins, variables: spec.env.clone(), writable, not_before: Cell::default() }
    }

    /// Runs the agent, on logins that stay fresh.
    pub async fn during<T>(&self, attempt: &AttemptContext, agent: impl Future<Output = (Ending, T)>) -> (Ending, T) {
        self.renew(attempt).await;
        let before = self.expiries();
        let (ending, rest) = tokio::select! {
            result = agent => result,
            never = self.keep_fresh(attempt) => match never {},
        };
        let Ending::Unauthorized { details } = &ending else { return (ending, rest) };
        // After the machine has slept, the agent may be refused before the renewal.
        self.renew(attempt).await;
        if self.expiries() == before {
            return (ending, rest);
        }
        (Ending::broken(format!("the login was renewed too late for the agent: {details}")), rest)
    }

    fn expiries(&self) -> Vec<Option<Timestamp>> {
        self.logins.iter().map(AgentLogin::expiry).collect()
    }

    async fn keep_fresh(&self, attempt: &AttemptContext) -> Infallible {
        loop {
            sleep(LOOK_EVERY).await;
            self.renew(attempt).await;
        }
    }

    async fn renew(&self, attempt: &AttemptContext) {
        if self.not_before.get().is_some_and(|time| Instant::now() < time) {
            return;
        }
        for login in self.logins.iter().filter(|login| login.is_due()) {
            let before = login.expiry();
            let failure = self.start(login).await.err();
            if login.expiry() == before {
                self.not_before.set(Some(Instant::now() + RETRY_AFTER));
                if before.is_some() {
                    let cause = failure.map(|cause| format!(": {cause}")).unwrap_or_default();
                    attempt.note(&format!(
                        "`{}` did not renew the login in {}{cause}",
                        login.program,
                        login.file.display()
                    ));
                }
            }
        }
    }

    /// Starts the renewal. The program runs to its end even if nobody waits for it any more, since a token that it has
    /// spent must be saved.
    async fn start(&self, login: &AgentLogin) -> Result<(), String> {
        let search_path = self.variables.get("PATH").map(Into::into).or_else(|| env::var_os("PATH"));
        let program = which::which_in(&login.program, search_path, "/").map_err(|error| error.to_string())?;
        let real = program.canonicalize().map_err(|error| error.to_string())?;
        if self.writable.iter().any(|folder| real.starts_with(folder) || program.starts_with(folder)) {
            return Err(format!(
                "{} lies where agents may write, so it is not run outside the sandbox",
                real.display()
            ));
        }
        let mut command = Command::new(program);
        // No project's settings are found from here.
        command.args(&login.renewal).envs(&self.variables).current_dir("/").env("PWD", "/");
        let login = login.clone();
        let ran = tokio::task::spawn_blocking(move || login.wait_for(command)).await;
        let ran = ran.map_err(|error| error.to_string())?.map_err(|error| error.to_string())?;
        if ran.status.is_some_and(|status| status.success()) { Ok(()) } else { Err(ran.output) }
    }
}
