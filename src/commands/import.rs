//! `woodward import`.

use std::{
    fs::File,
    io::{self, BufReader, IsTerminal},
    path::PathBuf,
};

use crate::{
    access,
    error::{Error, Exit, Result},
    output,
    render::text::count,
};

const HINT: &str = "name a file that `woodward export` wrote, or pipe it in";

#[derive(clap::Args)]
pub struct Args {
    /// What `woodward export` wrote [default: stdin]
    file: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<Exit> {
    let project = access::project()?;
    let records = match args.file.filter(|path| path.as_os_str() != "-") {
        Some(path) => {
            let unreadable = |cause| Error::usage(format!("cannot read {}: {cause}", path.display())).with_hint(HINT);
            woodward_coordinator::import(&project, BufReader::new(File::open(&path).map_err(unreadable)?))?
        }
        None if io::stdin().is_terminal() => return Err(Error::usage("no export was given").with_hint(HINT)),
        None => woodward_coordinator::import(&project, io::stdin().lock())?,
    };
    output::result(&format!(
        "Imported {}. `woodward verify` checks them against git.",
        count(records as usize, "record")
    ))
}
