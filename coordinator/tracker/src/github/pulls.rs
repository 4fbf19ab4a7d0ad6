//! Pull requests: one for each key, what their checks and reviewers say, and the merge.

use std::collections::BTreeMap;

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use woodward_proto::{MAX_OUTPUT_BYTES, Note, Oid, PullRequest, PullState, clip};

use super::{GitHub, GitHubUser, encode, is_member};
use crate::{Result, TrackerError, comment};

/// A pull request as it should be.
#[derive(Debug, Clone, Copy)]
pub struct PullProposal<'a> {
    pub branch: &'a str,
    pub target: &'a str,
    pub note: &'a Note,
    /// The key is the same on every try, and never the same for two pull requests.
    pub key: &'a str,
}

#[derive(Deserialize)]
struct GitHubPull {
    number: u64,
    html_url: String,
    state: String,
    body: Option<String>,
    head: PullHead,
    merged_at: Option<String>,
    merge_commit_sha: Option<Oid>,
    mergeable_state: Option<String>,
}

#[derive(Deserialize)]
struct PullHead {
    sha: Oid,
}

#[derive(Deserialize)]
struct CheckRun {
    name: String,
    conclusion: Option<String>,
    output: Value,
    html_url: Option<String>,
}

#[derive(Deserialize)]
struct CommitStatus {
    context: String,
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

#[derive(Deserialize)]
struct GitHubReview {
    id: u64,
    user: Option<GitHubUser>,
    body: String,
    state: String,
    author_association: String,
}

#[derive(Deserialize)]
struct ReviewComment {
    path: String,
    body: String,
}

impl GitHub {
    /// Opens the pull request unless it exists, and brings its text up to date. The branch must have been pushed.
    pub async fn propose(&self, PullProposal { branch, target, note, key }: PullProposal<'_>) -> Result<PullRequest> {
        let owner = self.settings.repo.split('/').next().unwrap_or_default();
        let listing = format!("pulls?state=all&head={}&base={}", encode(&format!("{owner}:{branch}")), encode(target));
        let find = || async {
            // A branch can have only one open pull request, whatever a person made of its text.
            let has_key = |pull: &GitHubPull| pull.body.as_deref().is_some_and(|body| comment::has_key(body, key));
            Ok(self
                .all::<GitHubPull>(&listing, "")
                .await?
                .into_iter()
                .find(|pull| pull.state == "open" || has_key(pull)))
        };
        let (title, body) = (comment::title(note), comment::render(note, &[], key));
        let new = json!({"title": title, "body": body, "head": branch, "base": target});
        let pull: GitHubPull = self.http.once(find, || self.create("pulls", &new)).await?;
        if pull.state == "open" && pull.body.as_ref() != Some(&body) {
            self.edit(pull.number, json!({"title": title, "body": body})).await?;
        }
        Ok(PullRequest { number: pull.number, url: pull.html_url })
    }

    /// Fails unless the token may see the repository's pull requests or its issues.
    pub async fn reach(&self) -> Result<()> {
        let list = if self.settings.access.label.is_some() { "issues" } else { "pulls" };
        self.get::<Value>(&format!("{list}?state=open&direction=asc&per_page=1")).await.map(drop)
    }

    async fn edit(&self, number: u64, changes: Value) -> Result<()> {
        self.call(Method::PATCH, &self.url(&format!("pulls/{number}")), Some(&changes)).await.map(drop)
    }

    pub async fn withdraw(&self, number: u64) -> Result<()> {
        let pull: GitHubPull = self.get(&format!("pulls/{number}")).await?;
        if pull.state == "open" { self.edit(number, json!({"state": "closed"})).await } else { Ok(()) }
    }

    pub async fn pull_state(&self, number: u64, head: &Oid) -> Result<PullState> {
        let pull: GitHubPull = self.get(&format!("pulls/{number}")).await?;
        match (pull.merged_at, pull.merge_commit_sha) {
            // What was merged is not what Woodward has now.
            (Some(_), _) if pull.head.sha != *head => return Ok(PullState::Closed),
            (Some(_), Some(commit)) => return Ok(PullState::Merged { commit }),
            (Some(_), None) => return Ok(PullState::Pending),
            _ if pull.state != "open" => return Ok(PullState::Closed),
            _ if pull.head.sha != *head => return Ok(PullState::Overwritten { head: pull.head.sha }),
            _ => {}
        }
        let (feedback, is_checking) = self.checks(head).await?;
        if !feedback.is_empty() {
            return Ok(PullState::ChecksFailed { feedback });
        }
        let reviews = self.requested_changes(number).await?;
        let blocked = |reason: &str| PullState::Blocked { reason: reason.to_owned() };
        Ok(match pull.mergeable_state.as_deref().unwrap_or_default() {
            _ if !reviews.is_empty() => PullState::ChangesRequested { reviews },
            _ if is_checking => PullState::Pending,
            "clean" | "has_hooks" => PullState::Ready,
            "blocked" => blocked("the branch's rules hold it, most likely for a review"),
            "draft" => blocked("it was made a draft"),
            "unstable" => blocked("one of its checks was cancelled, or waits for a person"),
            _ => PullState::Pending,
        })
    }

    /// Gives the checks that failed, and says whether any still runs.
    async fn checks(&self, head: &Oid) -> Result<(Vec<String>, bool)> {
        let runs: Vec<CheckRun> = self.all(&format!("commits/{head}/check-runs"), "/check_runs").await?;
        let statuses: Vec<CommitStatus> = self.all(&format!("commits/{head}/status"), "/statuses").await?;
        let failure = |name: &str, parts: &[Option<&str>]| {
            let said: Vec<_> = parts.iter().flatten().copied().collect();
            clip(&format!("The pull request's check `{name}` failed.\n{}", said.join("\n")), MAX_OUTPUT_BYTES)
        };
        let mut feedback = Vec::new();
        for run in runs.iter().filter(|run| matches!(run.conclusion.as_deref(), Some("failure" | "timed_out"))) {
            let [title, summary, text] = ["title", "summary", "text"].map(|part| run.output[part].as_str());
            feedback.push(failure(&run.name, &[run.html_url.as_deref(), title, summary, text]));
        }
        for status in statuses.iter().filter(|status| matches!(status.state.as_str(), "failure" | "error")) {
            feedback.push(failure(&status.context, &[status.target_url.as_deref(), status.description.as_deref()]));
        }
        let is_checking =
            runs.iter().any(|run| run.conclusion.is_none()) || statuses.iter().any(|status| status.state == "pending");
        Ok((feedback, is_checking))
    }

    async fn requested_changes(&self, number: u64) -> Result<Vec<(u64, String)>> {
        let mut latest = BTreeMap::new();
        for mut review in self.all::<GitHubReview>(&format!("pulls/{number}/reviews"), "").await? {
            let is_verdict = matches!(review.state.as_str(), "APPROVED" | "CHANGES_REQUESTED" | "DISMISSED");
            let is_named = |user: &GitHubUser| {
                self.settings.access.approvers.iter().any(|name| name.eq_ignore_ascii_case(&user.login))
            };
            let user = review
                .user
                .take()
                .filter(|user| is_verdict && (is_member(&review.author_association) || is_named(user)));
            latest.extend(user.map(|user| (user.login, review)));
        }
        let mut requests = Vec::new();
        for (login, review) in latest.into_iter().filter(|(_, review)| review.state == "CHANGES_REQUESTED") {
            let remarks: Vec<ReviewComment> =
                self.all(&format!("pulls/{number}/reviews/{}/comments", review.id), "").await?;
            let remarks: String = remarks.iter().map(|remark| format!("\n{}: {}", remark.path, remark.body)).collect();
            requests
                .push((review.id, format!("{login} asks for changes to the pull request: {}{remarks}", review.body)));
        }
        Ok(requests)
    }

    /// Merges only this very head. A second try is refused, so the state afterwards is what counts.
    pub async fn merge(&self, number: u64, head: &Oid, message: &str) -> Result<PullState> {
        let (title, rest) = message.split_once('\n').unwrap_or((message, ""));
        let method = self.settings.merge_method;
        let body = json!({"sha": head, "merge_method": method, "commit_title": title, "commit_message": rest.trim()});
        let refusal = match self.call(Method::PUT, &self.url(&format!("pulls/{number}/merge")), Some(&body)).await {
            Ok(reply) => return Ok(PullState::Merged { commit: crate::http::read(&reply.json["sha"])? }),
            Err(TrackerError::Refused { status: 403 | 405 | 409 | 422, reason }) => reason,
            Err(error) => return Err(error),
        };
        Ok(match self.pull_state(number, head).await? {
            PullState::Ready => PullState::Blocked { reason: format!("the merge was refused: {refusal}") },
            state => state,
        })
    }
}
