//! A job's agent, of whichever kind.

mod cli;
mod command;
mod delta;
mod document;
mod echo;
mod events;
mod external;
mod inbox;
mod lines;
mod meter;
mod permit;
mod sandbox;
mod script;
mod socket;
mod watch;

use std::{io, path::Path, rc::Rc};

use tokio::time::Instant;
use woodward_git::Workspace;
use woodward_process::{Survives, sandbox::Sandbox};
use woodward_proto::{AgentKind, Briefing, Ending, OUT_OF_TIME, Packet, PathPattern, Payload, Scope};

pub(crate) use self::cli::{SHELL_TOOL, WRITE_TOOLS};
pub use self::{cli::is_codex_unconfined, sandbox::agent_command};
use self::{document::Document, inbox::EventInbox};
use crate::{
    attempt::AttemptContext,
    environment::{self, Variables},
    files,
    guard::ProcessExit,
    job::{self, JobResult, broken},
    shell::{CommandFailure, format_duration},
    supervise::{CommandLaunch, deadline_after},
};

/// What an agent on this machine is started with.
struct AgentLaunch<'a> {
    inbox: &'a Rc<EventInbox>,
    briefing: &'a Briefing,
    variables: Variables,
    sandbox: Option<Sandbox>,
    /// One limit covers every start of the agent in this attempt.
    deadline: Instant,
}

pub(crate) async fn run(
    attempt: &Rc<AttemptContext>,
    workspace: &Workspace,
    briefing: &Briefing,
    broken_setup: Option<CommandFailure>,
) -> Result<JobResult, Ending> {
    let mut briefing = on_site(briefing, workspace);
    if let Some(CommandFailure { command, output }) = broken_setup {
        let notice = format!(
            "The setup command `{command}` fails on this work and passes without it, so the worktree was set up from \
             the base. The work cannot land until the command passes.\n\n{output}"
        );
        tell(&mut briefing, "Setup", &notice);
    }
    delta::add(attempt, &mut briefing).await;
    let unwritable = |error: io::Error| broken(format!("cannot start the agent: {error}"));
    files::replace_json(&attempt.dir.packet(), &briefing.packet, Survives::Crash).map_err(unwritable)?;
    let document = Document::asked_of(&briefing.packet);
    if briefing.spec.kind == AgentKind::External {
        return external::run(attempt, workspace, briefing.spec.timeout, document).await;
    }

    let inbox = Rc::new(EventInbox::new(attempt.clone(), briefing.packet.clone()));
    let socket = socket::WorkerSocket::open(&attempt.dir).map_err(unwritable)?;
    let mut variables = variables(attempt, &briefing, socket.path());
    let checkout = &attempt.assignment.site.checkout;
    let paths =
        sandbox::AgentPaths { checkout, worktree: workspace.path(), attempt: &attempt.dir, socket: socket.path() };
    let widened = workspace.sandbox().map(|shared| sandbox::widen(shared, &briefing.spec, &paths, &mut variables));
    let (confined, logins) = widened.transpose().map_err(unwritable)?.unzip();
    let logins = logins.unwrap_or_default();
    let launch = AgentLaunch {
        inbox: &inbox,
        briefing: &briefing,
        variables,
        sandbox: confined,
        deadline: deadline_after(briefing.spec.timeout),
    };
    job::announce(attempt, workspace);
    attempt.heartbeat.touch();
    attempt.set_activity("starting the agent");
    let agent = async {
        match briefing.spec.kind {
            AgentKind::Claude | AgentKind::Codex => cli::run(&launch).await,
            AgentKind::Command | AgentKind::External => (command::run(&launch).await, None),
        }
    };
    let (ending, conversation) = tokio::select! {
        result = logins.during(attempt, agent) => result,
        never = socket.serve(&inbox) => match never {},
        never = watch::watch(&inbox, workspace) => match never {},
    };
    document.zip(inbox.report()).map_or(Ok(()), |(document, report)| document.take_from(&report))?;
    Ok(JobResult {
        ending: sandbox::name_denial(ending, launch.sandbox.as_ref()),
        conversation,
        artifacts: inbox.report().map(|report| artifacts(report.payload)).unwrap_or_default(),
    })
}

/// The briefing, with what is known only once the worktree is ready.
fn on_site(briefing: &Briefing, workspace: &Workspace) -> Briefing {
    let mut briefing = briefing.clone();
    let packet: &mut Packet = &mut briefing.packet;
    packet.worktree = workspace.path().to_owned();
    packet.base = Some(workspace.base().clone());
    let conflicts = workspace.conflicts();
    widen(&mut packet.scope, conflicts);
    if conflicts.iter().any(|file| !packet.feedback.last().is_some_and(|feedback| feedback.contains(file))) {
        let notice = format!(
            "The work was moved to a newer base, and these files are in conflict: {}. You may edit them. Keep what \
             both sides meant, and remove every conflict marker.",
            conflicts.join(", ")
        );
        packet.feedback.push(notice.clone());
        tell(&mut briefing, "Conflicts", &notice);
    }
    if !workspace.taken_in().is_empty() {
        let files = workspace.taken_in().join(", ");
        let notice = format!("A person has committed to the ticket's branch. Keep their changes to: {files}.");
        tell(&mut briefing, "A person's changes", &notice);
        briefing.packet.feedback.push(notice);
    }
    briefing
}

/// Adds a section to whichever prompt the agent will get.
fn tell(briefing: &mut Briefing, heading: &str, text: &str) {
    for prompt in briefing.follow_up.iter_mut().chain([&mut briefing.prompt]) {
        *prompt += &format!("\n## {heading}\n\n{text}\n");
    }
}

fn widen(scope: &mut Scope, more: &[String]) {
    if let Scope::Paths(paths) = scope {
        paths.extend(more.iter().filter_map(|path| PathPattern::parse(path).ok()));
    }
}

fn variables(attempt: &AttemptContext, briefing: &Briefing, socket: &Path) -> Variables {
    let own = [
        ("WOODWARD_ATTEMPT", briefing.packet.attempt.to_string().into()),
        (environment::PACKET, attempt.dir.packet().into()),
        ("WOODWARD_BIN", woodward_process::own_program().into()),
        (environment::SOCKET, socket.into()),
    ];
    // A user's own program may be Python too, and needs the packages that it was installed with.
    let is_own_program = briefing.spec.kind == AgentKind::Command;
    let activation = environment::activation(&briefing.packet.worktree);
    let activation = activation.into_iter().filter(|(name, _)| !(is_own_program && name == "PATH"));
    let settings = briefing.spec.env.iter().map(|(name, value)| (name.clone(), value.into()));
    activation.chain(settings).chain(own.map(|(name, value)| (name.to_owned(), value))).collect()
}

fn artifacts(report: Payload) -> Vec<String> {
    match report {
        Payload::TaskCompleted(completion) => completion.evidence.artifacts,
        _ => Vec::new(),
    }
}

impl AgentLaunch<'_> {
    fn command<'a>(&'a self, command: &'a [String], input: &'a str) -> CommandLaunch<'a> {
        let folder = &self.briefing.packet.worktree;
        CommandLaunch {
            command,
            folder,
            variables: &self.variables,
            sandbox: self.sandbox.as_ref(),
            input,
            merges_output: false,
            interrupts_first: false,
            deadline: self.deadline,
        }
    }

    /// A report that came in time counts, though its sender never left.
    fn timed_out(&self) -> Ending {
        if self.inbox.report().is_some() {
            return Ending::Finished;
        }
        broken(format!(
            "the agent {OUT_OF_TIME} after {}; if it needs longer, raise its `timeout` in woodward.toml",
            format_duration(self.briefing.spec.timeout)
        ))
    }
}

/// The ending of an agent that had no say in it, or else its exit code.
fn exit_code(exit: ProcessExit, command: &[String]) -> Result<i32, Ending> {
    match exit {
        ProcessExit::Code(code) => Ok(code),
        ProcessExit::Signal(signal) => Err(broken(format!("the agent was killed by signal {signal}"))),
        ProcessExit::Unstartable(error) => Err(broken(format!(
            "cannot start the agent `{}`: {error}; install it, or mend its `command` in woodward.toml",
            command.first().map_or("", String::as_str)
        ))),
    }
}
