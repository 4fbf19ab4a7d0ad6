//! `woodward reload`.

use woodward_proto::Command;

use crate::{
    access::{self, Client},
    error::{Exit, Result},
    output,
    render::text,
};

pub async fn run() -> Result<Exit> {
    let project = access::project()?;
    output::problems(&project.warnings);
    let changes = Client::open(&project).await?.command(Command::Reload).await?;
    output::result(&text::block(&changes, 0))
}
