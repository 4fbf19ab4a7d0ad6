//! `woodward log`.

use crate::{
    access::{self, Client, LOG_PAGE, OFFLINE_POLL},
    error::{Exit, Result},
    output,
    render::{self, text},
};

/// The records that are read before the store is let go and they are printed.
const BATCH: usize = 20 * LOG_PAGE;

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    /// Only this ticket's records
    #[arg(long, value_name = "ID")]
    ticket: Option<String>,
    /// Keep printing records as they are written
    #[arg(long, short)]
    follow: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = access::project()?;
    let ticket = match &args.ticket {
        Some(id) => Some(Client::open(&project).await?.ticket(id).await?.row.id),
        None => None,
    };
    let line = |record| if args.json { text::json(&record) + "\n" } else { render::record::log_line(&record) };
    let (mut after, mut connected) = (0, None);
    loop {
        let mut client = match connected.take() {
            Some(client) => client,
            None => Client::open(&project).await?,
        };
        let mut records = client.log(after, ticket.as_ref(), BATCH).await?;
        let is_at_end = records.len() < BATCH;
        if records.is_empty() && args.follow {
            records = client.log_page(after, ticket.as_ref(), true).await?;
        }
        let must_poll = is_at_end && !client.has_coordinator();
        connected = Some(client).filter(Client::has_coordinator);
        after = records.last().map_or(after, |record| record.seq);
        output::part(&records.into_iter().map(line).collect::<String>())?;
        if is_at_end && !args.follow {
            return Ok(Exit::Success);
        }
        if must_poll {
            tokio::time::sleep(OFFLINE_POLL).await;
        }
    }
}
