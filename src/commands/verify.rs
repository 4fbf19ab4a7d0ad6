//! `woodward verify`.

use woodward_coordinator::Verification;

use crate::{
    access,
    error::{Error, Exit, Result},
    output,
    render::text::{self, count},
};

pub async fn run() -> Result<Exit> {
    let project = access::project()?;
    woodward_coordinator::update_copy(&project).await?;
    woodward_coordinator::fetch_commits(&project, Vec::new()).await?;
    let Verification { records, head_hash, landed, faults, notes } = woodward_coordinator::verify(&project)?;
    if records == 0 {
        return output::result("The log is empty.");
    }
    output::result(&format!(
        "The log is whole: {}. The last one's hash is {head_hash}.",
        count(records as usize, "record")
    ))?;
    notes.iter().try_for_each(|note| output::result(&format!("note: {}", text::line(note))).map(drop))?;
    if !faults.is_empty() {
        return Err(Error::new(format!("git contradicts the log:\n{}", faults.join("\n")))
            .with_hint("if the branch was reset or rewritten, `git reflog` shows where it stood"));
    }
    output::result(&format!("Git agrees with it on {}.", count(landed, "landed commit")))
}
