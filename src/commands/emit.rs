//! `woodward emit`.

use std::io::{self, IsTerminal, Read};

use woodward_proto::MAX_EVENT_BYTES;

use crate::{
    error::{Error, Exit, Result},
    output,
    render::text,
};

#[derive(clap::Args)]
pub struct Args {
    /// One event, as JSON or Markdown [default: stdin]
    event: Option<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let event = match args.event.filter(|event| event != "-") {
        Some(event) => event,
        None => read_stdin()?,
    };
    output::result(&text::block(&woodward_worker::emit(&event)?, 0))
}

fn read_stdin() -> Result<String> {
    if io::stdin().is_terminal() {
        return Err(Error::usage("no event was given").with_hint("pass it as an argument, or pipe it in"));
    }
    // One byte past the limit is enough for the event to be refused as too large.
    let mut bytes = Vec::new();
    let read = io::stdin().take(MAX_EVENT_BYTES as u64 + 1).read_to_end(&mut bytes);
    read.map_err(|cause| Error::io("cannot read stdin", &cause))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
