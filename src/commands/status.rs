//! `woodward status`.

use woodward_proto::{Seq, Timestamp};

use crate::{
    access::{self, Client},
    error::{Exit, Result},
    output, render, workers,
};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Show the board as it was after this record of `woodward log`
    #[arg(long, value_name = "SEQ")]
    at: Option<Seq>,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = access::project()?;
    let mut client = Client::open(&project).await?;
    let mut board = client.board(args.at).await?;
    let is_unattended = !client.has_coordinator() && args.at.is_none();
    drop(client);
    // A coordinator learns a pid only from a heartbeat.
    for worker in board.workers.iter_mut().filter(|worker| worker.pid.is_none() && args.at.is_none()) {
        worker.pid = workers::process(&project, worker).map(|process| process.pid);
    }
    if args.json {
        return output::json(&board);
    }
    board.notices.extend((is_unattended && render::has_own_way_on(&board.tickets)).then(|| render::UNATTENDED.into()));
    output::result(&render::board::board(&board, args.at.is_none().then(Timestamp::now)))
}
