//! Answers a request from the log itself, while no coordinator runs.

use woodward_core::Input;
use woodward_proto::{Query, Reply, Request};

use crate::{
    error::{Error, Result},
    log::engine::DurableEngine,
    project::{Project, origin},
};

pub(crate) async fn answer_alone(project: &Project, durable: &mut DurableEngine, request: Request) -> Result<Reply> {
    match request {
        Request::Query(Query::Log { after, ticket, limit, .. }) => {
            durable.history().page(after, ticket, limit).await.map(Reply::Log)
        }
        Request::Query(Query::Board { at: Some(seq) }) => {
            durable.history().board_at(seq, project.settings.policy.clone()).await.map(Reply::Board)
        }
        Request::Query(query) => Ok(durable.view(&query)),
        Request::Command(command) => {
            origin::refuse_under_worker(&project.state_dir, std::process::id())?;
            let reply = durable.decide(Input::Command(command));
            durable.commit().await.map(|()| reply)
        }
        Request::Worker { .. } | Request::Event { .. } => {
            Err(Error::new("no coordinator is running").with_hint("start one with `woodward run` or `woodward serve`"))
        }
    }
}
