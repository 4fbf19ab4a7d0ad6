//! What the target's history says about tickets.

use std::collections::{HashMap, HashSet};

use woodward_proto::{Oid, TicketId};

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

/// What has become of a commit that landed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fate {
    Kept,
    /// It is there, and so is this other commit of the same ticket.
    Doubled(Oid),
    /// This commit has taken its place, as after a rebase.
    Rewritten(Oid),
    Reverted,
    Dropped,
}

/// A revert that is in force, and whose original has not been met yet.
struct Revert<'a> {
    commit: &'a str,
    /// Finds the original after a rebase has changed its hash.
    subject: Option<&'a str>,
}

impl Repo {
    /// The fate of each of these commits on the branch, in their order.
    pub fn fates(&self, target: &str, landed: &[(TicketId, Oid)]) -> Result<Vec<Fate>> {
        let history = self.landed_tickets(target)?;
        let mut by_ticket: HashMap<&str, Vec<&LandedCommit>> = HashMap::new();
        history.iter().for_each(|found| by_ticket.entry(&found.id).or_default().push(found));
        let namesakes = |id: &TicketId| by_ticket.get(id.as_str()).map_or(&[][..], Vec::as_slice);
        let mut fates: Vec<_> = landed.iter().map(|(id, commit)| fate(commit, namesakes(id))).collect();
        // A commit hook may have rewritten the trailer.
        if fates.contains(&Fate::Dropped) {
            let listing = self.git().args(["rev-list", &branch_ref(target), "--"]).bytes()?;
            let commits: HashSet<_> = listing.split(|byte| *byte == b'\n').collect();
            for (fate, (_, commit)) in fates.iter_mut().zip(landed) {
                if *fate == Fate::Dropped && commits.contains(commit.as_str().as_bytes()) {
                    *fate = Fate::Kept;
                }
            }
        }
        Ok(fates)
    }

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

/// `namesakes` carry the trailer of the commit's ticket.
fn fate(commit: &Oid, namesakes: &[&LandedCommit]) -> Fate {
    let own = namesakes.iter().find(|found| found.commit == *commit);
    let mut others = namesakes.iter().filter(|found| !found.is_reverted && found.commit != *commit);
    let copy = others.find(|other| own.is_none_or(|own| own.subject == other.subject)).map(|copy| copy.commit.clone());
    match (own.is_some_and(|own| !own.is_reverted), copy) {
        (true, None) => Fate::Kept,
        (true, Some(twin)) => Fate::Doubled(twin),
        (false, Some(copy)) => Fate::Rewritten(copy),
        (false, None) if namesakes.is_empty() => Fate::Dropped,
        (false, None) => Fate::Reverted,
    }
}

fn reverts_in<'a>(subject: &'a str, message: &'a str) -> impl Iterator<Item = Revert<'a>> {
    let subject = subject.strip_prefix("Revert \"").and_then(|rest| rest.strip_suffix('"'));
    let hashes =
        message.split(REVERT_NOTE).skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next());
    hashes.filter(|hash| hash.len() >= 7).map(move |commit| Revert { commit, subject })
}
