//! `woodward run` and `woodward serve`.

use std::path::PathBuf;

use woodward_coordinator::{Coordinator, DEFAULT_HTTP_ADDRESS, Finished, Mode, Project};
use woodward_proto::{Command, Request, Submission, Timestamp};

use crate::{
    access,
    error::{Error, Exit, Result},
    intake,
    interrupts::Interrupts,
    output, progress,
    render::{self, text},
};

#[derive(clap::Args, Default)]
pub struct Args {
    /// Backlog files or folders [default: `backlog` in woodward.toml]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Add the tickets that the backlog's errors do not affect
    #[arg(long)]
    keep_going: bool,
    /// Use this NATS server, in place of the one in woodward.toml or the private socket
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// Serve the dashboard on this host and port [default: `listen` under [http]; for `serve`, 127.0.0.1:7171]
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
}

impl Args {
    /// The settings' backlog, with the dashboard on this address or the default one.
    pub fn with_dashboard(http: Option<String>) -> Self {
        Self { http: http.or_else(|| Some(DEFAULT_HTTP_ADDRESS.to_owned())), ..Self::default() }
    }
}

pub async fn run(args: Args, mode: Mode) -> Result<Exit> {
    let mut project = access::project()?;
    output::problems(&project.warnings);
    project.settings.nats_url = args.nats.or(project.settings.nats_url);
    let default_http = (mode == Mode::Serve).then(|| DEFAULT_HTTP_ADDRESS.to_owned());
    project.settings.http_listen = args.http.or(project.settings.http_listen).or(default_http);
    let first = match intake::read_to_run(&args.paths, &project) {
        Some(backlog) => {
            intake::admit(&project, backlog, &access::known_tickets(&project).await?, args.keep_going).await?
        }
        None => Vec::new(),
    };

    let interrupts = Interrupts::listen().map_err(|cause| Error::io("cannot listen for Ctrl-C", &cause))?;
    let finished = tokio::select! {
        finished = work(project, mode, first, &interrupts) => finished?,
        () = interrupts.reach(2) => {
            output::note("Left without waiting. Some agents may still run; `woodward run` takes them up.");
            return Ok(Exit::Unfinished);
        }
    };

    let Finished { board, report, was_stopped } = finished;
    if board.tickets.is_empty() {
        output::note(render::NO_TICKETS);
        return Ok(Exit::Success);
    }
    output::note("\n");
    output::result(&render::report::report(&report, Timestamp::now()))?;
    if board.tickets.iter().all(|row| render::is_finished(row.status)) {
        return Ok(Exit::Success);
    }
    output::note(match was_stopped {
        true => "\nStopped. The work so far is kept, and `woodward run` resumes it.",
        false => "\nNothing more can move. Free the tickets as shown above, then `woodward run` goes on.",
    });
    // To be stopped by a command or a service manager is how `serve` is meant to end.
    Ok(if mode == Mode::Serve && !interrupts.had_ctrl_c() { Exit::Success } else { Exit::Unfinished })
}

async fn work(project: Project, mode: Mode, first: Vec<Submission>, interrupts: &Interrupts) -> Result<Finished> {
    let coordinator = Coordinator::start(project, mode, first).await?;
    coordinator.notices().iter().for_each(|notice| output::warning(notice));
    output::note(&text::block(coordinator.added(), 0));
    if let Some(dashboard) = coordinator.dashboard() {
        output::note(&format!("Dashboard: {}", dashboard.url));
        if dashboard.is_exposed {
            output::warning("other machines can reach the dashboard, and its token travels unencrypted");
        }
    }
    if mode == Mode::Serve {
        output::note("Serving until Ctrl-C or `woodward stop`. `woodward add` brings more work.");
    }

    let (handle, board) = (coordinator.handle(), coordinator.board_at_start().clone());
    let stop_on_interrupt = async {
        interrupts.reach(1).await;
        output::note("Stopping the agents and saving their work. Ctrl-C again leaves at once.");
        // An error means that it has ended by itself.
        let _ = handle.call(Request::Command(Command::Stop { now: true })).await;
        std::future::pending().await
    };
    tokio::select! {
        (finished, ()) = async { tokio::join!(coordinator.finished(), progress::show(&handle, &board)) } => Ok(finished?),
        never = stop_on_interrupt => never,
    }
}
