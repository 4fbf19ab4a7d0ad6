//! A person's decisions: `approve`, `reject`, `answer`, `retry`, `cancel`, `pause` and `resume`.

use woodward_proto::Command;

use crate::{
    access::{self, Client},
    error::{Exit, Result},
    output,
    render::{self, text},
};

#[derive(clap::Args)]
pub struct Message {
    /// The ticket
    pub id: String,
    /// What the ticket's next agent is told
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    pub message: String,
}

pub async fn run(command: Command) -> Result<Exit> {
    let frees_work = !matches!(command, Command::Pause | Command::Cancel { .. });
    let mut client = Client::open(&access::project()?).await?;
    let outcome = client.command(command).await?;
    let is_unattended =
        frees_work && !client.has_coordinator() && render::has_own_way_on(&client.board(None).await?.tickets);
    drop(client);
    output::result(&text::block(&outcome, 0))?;
    if is_unattended {
        output::note(&render::board::notices(&[render::UNATTENDED.into()]));
    }
    Ok(Exit::Success)
}
