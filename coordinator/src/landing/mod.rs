//! Carries out the merge queue's orders: in this clone or, in a cluster, on the git remote.

pub(crate) mod remote;

use std::sync::Arc;

use woodward_core::{BuildOrder, Tidying};
use woodward_git::Landing;
use woodward_proto::{Advanced, Built, Candidate, PathPattern, TicketId};

use crate::{
    driver::redaction::known_secrets,
    error::{Error, Result},
    runtime::shell::Shell,
    util::blocking,
};

/// The patterns that cover no file of the target.
pub(crate) async fn missing(shell: Arc<Shell>, paths: Vec<PathPattern>) -> Result<Vec<PathPattern>> {
    if let Some(term) = &shell.term {
        term.depot.await_current().await;
    }
    Ok(blocking(move || shell.project.repo.missing(woodward_git::branch_ref(shell.branch()), &paths)).await?)
}

pub(crate) async fn build(shell: &Shell, order: &BuildOrder) -> Built {
    let (landing, site, order) = (shell.landing(), shell.site(), order.clone());
    let order = blocking(move || BuildOrder { message: known_secrets(&site).redact(&order.message), ..order }).await;
    match &shell.term {
        Some(term) => term.depot.build(landing, &order).await,
        None => blocking(move || build_here(&landing, &order)).await,
    }
}

/// It blocks.
pub(crate) fn build_here(landing: &Landing, order: &BuildOrder) -> Built {
    match &order.reverts {
        Some(commit) => landing.build_revert(commit, order.onto.as_ref(), &order.message),
        None if let Some(commit) = landing.outside_commit(&order.ticket) => Built::BranchMoved { commit },
        None => landing.build(&order.work, order.onto.as_ref(), &order.message, order.allow_empty),
    }
}

pub(crate) async fn advance(shell: &Shell, candidate: &Candidate, work_of: Option<TicketId>) -> Result<Advanced> {
    let (landing, candidate) = (shell.landing(), candidate.clone());
    match &shell.term {
        Some(term) => term.depot.advance(term, &candidate).await,
        None => Ok(blocking(move || landing.advance_work(&candidate, work_of.as_ref())).await),
    }
}

/// A failure loses nothing: the branch stays, and a slot's next user saves its files first.
pub(crate) async fn tidy(shell: &Shell, ticket: &TicketId, what: Tidying) {
    let (repo, site, id) = (shell.project.repo.clone(), shell.site(), ticket.clone());
    let tidied = match (&shell.term, what) {
        (Some(term), Tidying::DeleteBranch) => return term.depot.forget(ticket).await,
        // A host saves a killed worker's files itself.
        (Some(_), Tidying::Salvage(_)) => return,
        (None, Tidying::DeleteBranch) => {
            blocking(move || match repo.outside_commit(&id, &site.target)? {
                Some(commit) => {
                    tracing::warn!("{id} landed before {} was committed, so {} stays", commit.short(), id.branch());
                    Ok(())
                }
                None => repo.delete_branches(&[id.branch()]),
            })
            .await
        }
        (None, Tidying::Salvage(slot)) => blocking(move || woodward_git::salvage(&repo, &site, slot)).await,
    };
    if let Err(error) = tidied {
        tracing::warn!("cannot tidy up after {ticket}: {}", Error::from(error).in_full());
    }
}
