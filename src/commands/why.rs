//! `woodward why`.

use super::TicketArg;
use crate::{
    access::{self, Client},
    error::{Exit, Result},
    output, render,
};

pub async fn run(subject: TicketArg) -> Result<Exit> {
    let mut client = Client::open(&access::project()?).await?;
    let row = client.ticket(&subject.id).await?.row;
    let mut board = client.board(None).await?;
    if !client.has_coordinator() && render::has_own_way_on([&row]) {
        board.notices.push(render::UNATTENDED.into());
    }
    drop(client);
    output::result(&render::ticket::why(&row, &board))
}
