//! Issues, and what people did to them.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use woodward_proto::{Act, Deed, Priority, Progress, Service, Source, Timestamp, TrackedIssue};

use super::Linear;
use crate::{ListedIssue, Result, approver, comment};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct IssueHead {
    id: String,
    pub identifier: String,
    url: String,
    title: String,
    description: Option<String>,
    priority: f64,
    estimate: Option<f64>,
    trashed: Option<bool>,
    pub state: IssueState,
    pub team: IssueNode,
    external_user_creator: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(super) struct IssueNode {
    pub id: String,
}

#[derive(Deserialize)]
pub(super) struct IssueState {
    r#type: String,
}

impl IssueState {
    pub fn progress(&self) -> Progress {
        match self.r#type.as_str() {
            "started" => Progress::Started,
            "completed" => Progress::Done,
            "canceled" | "duplicate" => Progress::Cancelled,
            _ => Progress::Open,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct LinearLabel {
    pub id: String,
    name: String,
    parent: Option<Value>,
}

impl LinearLabel {
    /// Gives the label's full name. Teams often keep epics as a group of labels, which stands for the prefix.
    pub fn name(&self) -> String {
        let group = self.parent.as_ref().and_then(|parent| parent["name"].as_str());
        match group.filter(|group| group.eq_ignore_ascii_case("epic")) {
            Some(_) => format!("epic:{}", self.name),
            None => self.name.clone(),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct IssueVersion {
    id: String,
    updated_at: String,
}

#[derive(Deserialize)]
struct Relation {
    r#type: String,
    issue: Blocker,
}

#[derive(Deserialize)]
struct Blocker {
    identifier: String,
    state: IssueState,
}

/// An entry of the history, or a comment.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct HistoryEntry {
    created_at: Timestamp,
    added_label_ids: Option<Vec<String>>,
    body: Option<String>,
    actor: Option<LinearUser>,
    bot_actor: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LinearUser {
    email: String,
    app: bool,
    is_me: bool,
}

impl Linear {
    pub(crate) async fn list(&self) -> Result<Vec<ListedIssue>> {
        let settings = &self.settings;
        // Nobody has accepted an issue that is still in triage.
        let mut filter = json!({"state": {"type": {"in": ["backlog", "unstarted", "started"]}}});
        if let Some(team) = &settings.team {
            filter["team"] = json!({"key": {"eqIgnoreCase": team}});
        }
        if let Some(project) = &settings.project {
            filter["project"] = json!({"name": {"eqIgnoreCase": project}});
        }
        if let Some(label) = &settings.access.label {
            filter["labels"] = json!({"some": {"name": {"eqIgnoreCase": label}}});
        }
        let stamps: Vec<IssueVersion> = self.all("Listing", json!({"filter": filter}), "").await?;
        // Linear lists the newest first.
        Ok(stamps.into_iter().rev().map(|stamp| ListedIssue { id: stamp.id, version: stamp.updated_at }).collect())
    }

    pub(super) async fn labels(&self, issue: &str) -> Result<Vec<LinearLabel>> {
        self.all("Labels", json!({"id": issue}), "/labels").await
    }

    pub(crate) async fn issue(&self, id: &str) -> Result<Option<TrackedIssue>> {
        let head = self.find::<IssueHead>("Issue", id).await?;
        let Some(head) = head.filter(|head| !head.description.as_deref().is_some_and(comment::is_own)) else {
            return Ok(None);
        };
        let labels = self.labels(id).await?;
        let relations: Vec<Relation> = self.all("Blockers", json!({"id": id}), "/inverseRelations").await?;
        let blockers = relations.into_iter().filter(|relation| relation.r#type == "blocks");
        let mut entries: Vec<HistoryEntry> = self.all("History", json!({"id": id}), "/history").await?;
        entries.extend(self.all("Comments", json!({"id": id}), "/comments").await?);
        entries.sort_by_key(|entry| entry.created_at);
        Ok(Some(TrackedIssue {
            progress: if head.trashed == Some(true) { Progress::Cancelled } else { head.state.progress() },
            source: Source { service: Service::Linear, id: head.id, url: head.url },
            key: head.identifier,
            title: head.title,
            description: head.description.unwrap_or_default(),
            is_by_member: head.external_user_creator.is_none(),
            priority: match head.priority as u8 {
                1 => Priority::P0,
                2 => Priority::P1,
                4 => Priority::P3,
                _ => Priority::P2,
            },
            points: head.estimate.map(|points| points as u32).filter(|points| *points > 0),
            blockers: blockers.map(|Relation { issue, .. }| (issue.identifier, issue.state.progress())).collect(),
            acts: entries.into_iter().flat_map(|entry| self.acts(entry, &labels)).collect(),
            labels: labels.iter().map(LinearLabel::name).collect(),
        }))
    }

    fn acts(&self, entry: HistoryEntry, labels: &[LinearLabel]) -> Vec<Act> {
        let user = entry.actor.filter(|user| !user.app && entry.bot_actor.is_none());
        let person = user.and_then(|user| approver(&self.settings.access.approvers, &user.email, user.is_me));
        let added = labels.iter().filter(|label| entry.added_label_ids.iter().flatten().any(|id| *id == label.id));
        let said = entry.body.filter(|body| !comment::is_own(body)).map(Deed::Commented);
        let deeds = added.map(|label| Deed::Labelled(label.name())).chain(said);
        deeds.map(|deed| Act { time: entry.created_at, person: person.clone(), deed }).collect()
    }
}
