//! `woodward show`.

use crate::{
    access::{self, Client},
    error::{Exit, Result},
    output,
    render::{self, text},
};

#[derive(clap::Args)]
pub struct Args {
    /// The ticket
    id: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Print the prompt that its running or next agent gets; with --json, that agent's packet
    #[arg(long)]
    prompt: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = access::project()?;
    let mut client = Client::open(&project).await?;
    let shown = if args.prompt {
        let packet = client.packet(&args.id).await?;
        if args.json { text::json(&packet) } else { text::plain(&project.settings.prompt(&packet)) }
    } else {
        let mut detail = client.ticket(&args.id).await?;
        if detail.agent_output.is_some() {
            woodward_coordinator::fetch_commits(&project, detail.change().into_iter().cloned().collect()).await?;
        }
        detail.agent_output.iter_mut().for_each(|output| woodward_coordinator::add_document(&project.repo, output));
        if args.json {
            text::json(&detail)
        } else {
            render::ticket::detail(&detail, &client.log(0, Some(&detail.row.id), usize::MAX).await?)
        }
    };
    drop(client);
    output::result(&shown)
}
