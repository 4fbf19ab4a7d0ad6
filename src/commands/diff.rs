//! `woodward diff`.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use super::TicketArg;
use crate::{
    access::{self, Client},
    error::{Error, Exit, Result},
    output,
    render::{self, text},
};

pub async fn run(subject: TicketArg) -> Result<Exit> {
    let project = access::project()?;
    let detail = Client::open(&project).await?.ticket(&subject.id).await?;
    woodward_coordinator::fetch_commits(&project, detail.change().into_iter().cloned().collect()).await?;
    let mut git = match (&detail.row.commit, &detail.work) {
        (Some(commit), _) => project.repo.show_command(commit),
        (None, Some(work)) if !detail.changes.is_empty() => project.repo.patch_command(Some(&work.base), &work.commit),
        (None, _) => {
            let id = text::line(&detail.row.id);
            output::note(&format!("{id} has no saved change. An agent's work is saved when its attempt ends."));
            return Ok(Exit::Success);
        }
    };
    let failed = |cause| Error::io("cannot run git", &cause);
    let mut child = git.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().map_err(failed)?;
    let mut lines = child.stdout.take().into_iter().flat_map(|patch| BufReader::new(patch).split(b'\n'));
    let printed = lines.try_for_each(|line| {
        output::part(&render::diff::line(&(String::from_utf8_lossy(&line.map_err(failed)?) + "\n")))
    });
    drop(lines);
    let status = child.wait().map_err(failed)?;
    printed?;
    if !status.success() {
        return Err(Error::new("git cannot show this change").with_hint("its commit may have been pruned"));
    }
    Ok(Exit::Success)
}
