//! `woodward man`.

use std::path::PathBuf;

use clap::CommandFactory;

use crate::{
    cli::Cli,
    error::{Error, Exit, Result},
};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write them, such as ~/.local/share/man/man1
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> Result<Exit> {
    std::fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
        .map_err(|cause| Error::io(format!("cannot write the man pages to {}", folder.display()), &cause))?;
    Ok(Exit::Success)
}
