//! Whether the trackers and the code host answer, and whether the workflow's commands are set.

use woodward_coordinator::{Project, check_remote, check_service};
use woodward_proto::{SETTINGS_FILE, Service};

use super::{Diagnoses, failure};
use crate::render::{
    doctor::Diagnosis,
    text::{self, count},
};

/// Examines the services. The look only reads, so it cannot tell whether a key may write.
pub async fn examine(project: &Project, target: Option<&str>, findings: &mut Diagnoses) {
    let delivery = &project.settings.policy.delivery;
    for service in delivery.services.keys() {
        let answers = |issues| Diagnosis::Fine(format!("it takes the key; {} selected", count(issues, "open issue")));
        findings.add(
            &service.to_string().to_lowercase(),
            check_service(project, *service).await.map_or_else(failure, answers),
        );
    }
    let github = project.settings.services.github.as_ref();
    if github.is_some_and(|github| github.access.label.is_none()) && !delivery.lands_by_pull_request {
        let cause = format!("{} has no use: no issue counts, and nothing lands by pull request", Service::GitHub);
        findings.add("github", Diagnosis::doubtful(cause, "set `label` under [github], or land = \"pr\""));
    }
    if let Some((github, target)) = github.zip(target).filter(|_| delivery.lands_by_pull_request) {
        let is_ready = |()| Diagnosis::Fine(format!("{} has every commit of {target}", github.remote));
        findings.add("remote", check_remote(project, &github.remote, target).map_or_else(failure, is_ready));
    }
    commands(project, findings);
}

fn commands(project: &Project, findings: &mut Diagnoses) {
    let (Ok(workflow), delivery) = (project.settings.workflow(None), &project.settings.policy.delivery) else { return };
    for (stage, run) in workflow.stages.iter().filter_map(|stage| Some((stage, stage.run.as_ref()?))) {
        let names = || run.steps().chain(&run.undo);
        let mut unset: Vec<_> = names().filter(|name| !delivery.commands.contains_key(*name)).cloned().collect();
        let needs_urls =
            stage.hand_off.iter().any(|hand_off| hand_off.fields.contains(&woodward_proto::HandOffField::Urls));
        unset.extend((needs_urls && delivery.urls.is_empty()).then(|| "urls".to_owned()));
        let cause = format!("{} lacks {}", stage.name, text::list(&unset));
        let remedy = format!("set what it lacks in {SETTINGS_FILE}, under [release] or [commands]");
        let finding = match (unset.is_empty(), &stage.when) {
            (true, _) => Diagnosis::Fine(format!("{} has {}; nothing was run", stage.name, text::list(names()))),
            // Only some tickets come to this stage.
            (false, Some(_)) => Diagnosis::doubtful(cause, remedy),
            (false, None) => Diagnosis::failed(cause, remedy),
        };
        findings.add("commands", finding);
    }
}
