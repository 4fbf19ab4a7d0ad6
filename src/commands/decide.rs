//! A person's decisions: `approve`, `reject`, `answer`, `retry`, `cancel`, `pause` and `resume`.

use woodward_proto::Command;

use crate::{
    access::{self, Client},
    error::{Exit, Result},
    output,
    render::{self, text},
    workers,
};

#[derive(clap::Args)]
pub struct MessageArgs {
    /// The ticket
    pub id: String,
    /// What the ticket's next agent is told
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    pub message: String,
}

pub async fn run(command: Command) -> Result<Exit> {
    let frees_work = !matches!(command, Command::Pause | Command::Cancel { .. });
    let withdrawn = match &command {
        Command::Cancel { id } | Command::Reject { id, .. } => Some(id.clone()),
        _ => None,
    };
    let project = access::project()?;
    let mut client = Client::open(&project).await?;
    let outcome = client.command(command).await?;
    let unattended = if client.has_coordinator() { None } else { Some(client.board(None).await?) };
    drop(client);
    let is_unattended = frees_work && unattended.as_ref().is_some_and(|board| render::has_own_way_on(&board.tickets));
    // Nobody else would tell them, and their agents would go on spending.
    let mut fenced = unattended.map(|board| board.workers).unwrap_or_default();
    fenced.retain(|worker| Some(worker.ticket.as_str()) == withdrawn.as_deref());
    workers::end(&project, &fenced).await;
    output::result(&text::block(&outcome, 0))?;
    if is_unattended {
        output::note(&render::board::notices(&[render::UNATTENDED.into()]));
    }
    Ok(Exit::Success)
}
