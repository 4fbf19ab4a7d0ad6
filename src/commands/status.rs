//! `woodward status`.

use woodward_proto::{Seq, Timestamp};

use crate::{
    access::{self, Client},
    error::{Exit, Result},
    output, render,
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
    let mut client = Client::open(&access::project()?).await?;
    let mut board = client.board(args.at).await?;
    let is_unattended = !client.has_coordinator() && args.at.is_none();
    drop(client);
    if args.json {
        return output::json(&board);
    }
    board.notices.extend((is_unattended && render::has_own_way_on(&board.tickets)).then(|| render::UNATTENDED.into()));
    output::result(&render::board::board(&board, args.at.is_none().then(Timestamp::now)))
}
