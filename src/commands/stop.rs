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
    drop(client);
    output::result(&text::block(&outcome, 0))
}
