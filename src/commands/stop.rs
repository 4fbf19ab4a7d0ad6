//! `woodward stop`.

use woodward_proto::Command;

use crate::{
    access::{self, Client},
    error::{Exit, Result},
    output,
    render::text,
};

#[derive(clap::Args)]
pub struct Args {
    /// End the workers at once; their work is kept
    #[arg(long)]
    now: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let mut client = Client::open(&access::project()?).await?;
    let outcome = client.command(Command::Stop { now: args.now }).await?;
    let left = if client.has_coordinator() { 0 } else { client.board(None).await?.workers.len() };
    drop(client);
    output::result(&text::block(&outcome, 0))?;
    if left > 0 {
        output::warning(&format!(
            "the last one left {}, and a worker goes on to the end of its stage; to end it sooner, start `woodward run` \
             and stop that",
            text::count(left, "worker")
        ));
    }
    Ok(Exit::Success)
}
