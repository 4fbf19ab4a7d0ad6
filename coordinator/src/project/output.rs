//! The part of an `AgentOutput` that is in git.

use woodward_git::Repo;
use woodward_proto::{AgentOutput, Oid};

/// Adds the document. A document that was never written, or that git no longer has, is left out.
pub fn add_document(repo: &Repo, output: &mut AgentOutput) {
    let metadata = &output.output.metadata;
    let commit = metadata.commit.as_deref().and_then(|commit| Oid::parse(commit).ok());
    match commit.map(|commit| repo.read_file(commit, &metadata.path)) {
        Some(Ok(Some(bytes))) => output.add_content(String::from_utf8_lossy(&bytes).into_owned()),
        Some(Err(error)) => output.output.warnings.push(format!("The document cannot be read: {error}")),
        Some(Ok(None)) | None => {}
    }
}
