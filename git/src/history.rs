//! What the target's history says about tickets.

use woodward_proto::Oid;

use crate::{
    Repo, Result,
    command::{lossy, parse_oid},
    repo::branch_ref,
};

const TICKET_TRAILER: &str = "Woodward-Ticket:";
const REVERT_NOTE: &str = "This reverts commit ";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LandedCommit {
    /// The ticket's id, as the trailer gives it.
    pub id: String,
    pub commit: Oid,
    pub subject: String,
    /// A later commit reverted it, and was not reverted in turn.
    pub is_reverted: bool,
}

/// A revert that is in force, and whose original has not been met yet.
struct Revert<'a> {
    commit: &'a str,
    /// Finds the original after a rebase has changed its hash.
    subject: Option<&'a str>,
}

impl Repo {
    /// The commits of the branch that carry a ticket's trailer, newest first.
    pub fn landed_tickets(&self, target: &str) -> Result<Vec<LandedCommit>> {
        let listing = self
            .git()
            .args(["rev-list", "--date-order", "--no-commit-header", "--encoding=UTF-8", "--format=%H%n%B%x00"])
            .args([format!("--grep=^{TICKET_TRAILER}"), format!("--grep={REVERT_NOTE}"), branch_ref(target)])
            .arg("--")
            .bytes()?;
        let listing = lossy(&listing);
        let mut reverts: Vec<Revert> = Vec::new();
        let mut landed = Vec::new();
        for (hash, message) in listing.split('\0').filter_map(|record| record.trim_start().split_once('\n')) {
            let subject = message.lines().next().unwrap_or_default();
            let is_its = |revert: &mut Revert| hash.starts_with(revert.commit) || revert.subject == Some(subject);
            let is_reverted = reverts.extract_if(.., is_its).count() > 0;
            if !is_reverted {
                reverts.extend(reverts_in(subject, message));
            }
            for id in message.lines().filter_map(|line| line.strip_prefix(TICKET_TRAILER)) {
                let (id, subject) = (id.trim().to_owned(), subject.to_owned());
                landed.push(LandedCommit { id, commit: parse_oid(hash)?, subject, is_reverted });
            }
        }
        Ok(landed)
    }
}

fn reverts_in<'a>(subject: &'a str, message: &'a str) -> impl Iterator<Item = Revert<'a>> {
    let subject = subject.strip_prefix("Revert \"").and_then(|rest| rest.strip_suffix('"'));
    let hashes =
        message.split(REVERT_NOTE).skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next());
    hashes.filter(|hash| hash.len() >= 7).map(move |commit| Revert { commit, subject })
}
