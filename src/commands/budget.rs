//! `woodward budget` and `woodward budget reset`.

use woodward_proto::Command;

use crate::{
    access::{self, Client},
    error::{Exit, Result},
    output, render,
};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    action: Option<BudgetAction>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum BudgetAction {
    /// Count the total budget from now on
    Reset,
}

pub async fn run(args: Args) -> Result<Exit> {
    if let Some(BudgetAction::Reset) = args.action {
        return super::decide::run(Command::ResetBudget).await;
    }
    let budget = Client::open(&access::project()?).await?.budget().await?;
    if args.json { output::json(&budget) } else { output::result(&render::report::budget(&budget)) }
}
