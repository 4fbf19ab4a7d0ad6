//! `woodward host`.

use std::{num::NonZeroUsize, time::Duration};

use tokio::sync::watch;
use woodward_coordinator::{Host, HostOptions, Leaving};

use crate::{
    access,
    error::{Exit, Result},
    interrupts::Interrupts,
    output,
    render::text,
};

#[derive(clap::Args)]
pub struct Args {
    /// What `status` calls this host [default: the machine's name]
    #[arg(long)]
    name: Option<String>,
    /// How many workers run here at once [default: `max_workers`, or one for each processor]
    #[arg(long, value_name = "N")]
    capacity: Option<NonZeroUsize>,
    /// Run only the agents of this role; may be repeated [default: every role]
    #[arg(long = "role", value_name = "ROLE", value_delimiter = ',')]
    roles: Vec<String>,
    /// After Ctrl-C or SIGTERM, stop the agents that have not finished within this time [default: wait for them]
    #[arg(long, value_name = "DURATION", value_parser = woodward_config::parse_duration)]
    drain_timeout: Option<Duration>,
    /// Use this NATS server, in place of the one in WOODWARD_NATS_URL or woodward.toml
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    /// Only check that the host which runs in this clone hears a leader
    #[arg(long, exclusive = true)]
    check: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let mut project = access::project()?;
    if args.check {
        woodward_coordinator::check_host(&project)?;
        return output::result("The host hears a leader.");
    }
    output::problems(&project.warnings);
    project.settings.nats_url = args.nats.or(project.settings.nats_url);
    crate::trial::before_work(&project)?;
    let interrupts = Interrupts::listen()?;
    let options = HostOptions { name: args.name, capacity: args.capacity.map(usize::from), roles: args.roles };
    let host = tokio::select! {
        host = Host::join(project, options) => host?,
        () = interrupts.reach(1) => return Ok(Exit::Success),
    };
    output::note(&format!("Host {} takes up to {}.", text::line(host.id()), text::count(host.capacity(), "worker")));

    let (leave, leaving) = watch::channel(Leaving::No);
    let obey_interrupts = async {
        interrupts.reach(1).await;
        output::note("Draining: the running stages finish. Ctrl-C again stops them, and keeps their work.");
        leave.send_replace(Leaving::Draining);
        let _ = tokio::time::timeout(args.drain_timeout.unwrap_or(Duration::MAX), interrupts.reach(2)).await;
        leave.send_replace(Leaving::Now);
        interrupts.reach(3).await;
    };
    tokio::select! {
        left = host.run(leaving) => Ok(left.map(|()| Exit::Success)?),
        () = obey_interrupts => Ok(Exit::Unfinished),
    }
}
