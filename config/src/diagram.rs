//! A workflow in words, and as a Mermaid diagram.

use woodward_proto::{Condition, Reviewer, Stage, Task, Workflow, state};

/// What the stage does, in order. Every name in it is a role's or a fixed word, but for a tag and a file's name.
pub fn stage_parts(stage: &Stage) -> Vec<String> {
    let author = stage.author.as_ref().map(|author| {
        let role = author.role.as_ref().map_or("the owner", |role| role.as_str());
        format!("{role} {}", if author.task == Task::Document { "documents" } else { "works" })
    });
    let reviewers: Vec<_> = stage.reviewers.iter().map(reviewer).collect();
    let flag = |is_set: bool, words: &str| is_set.then(|| words.to_owned());
    let condition = |word, condition: &Condition| {
        let sizes: Vec<_> = condition.sizes.iter().map(ToString::to_string).collect();
        let terms: Vec<_> =
            (!sizes.is_empty()).then(|| sizes.join(", ")).into_iter().chain(condition.switch.clone()).collect();
        format!("{word} {}", terms.join(" with "))
    };
    let parts = [
        stage.when.as_ref().map(|when| condition("only for", when)),
        stage.unless.as_ref().map(|unless| condition("not for", unless)),
        stage.lane.as_ref().map(|lane| format!("one at a time in {lane}")),
        stage.intake.as_ref().map(|intake| format!("{} completes the issue", intake.from)),
        flag(stage.mockup, "a mockup for UI work"),
        author,
        flag(stage.memory, "memory entry"),
        flag(stage.checks && !stage.land, "checks"),
        flag(!reviewers.is_empty(), &format!("review by {}", reviewers.join(", "))),
        flag(stage.delta, "later rounds see only the delta"),
        stage.min_score.map(|score| format!("score of {score} or more")),
    ];
    let thresholds = stage.min_score_for.iter().map(|(file, score)| format!("{score} for {file}"));
    let closing = [
        stage.advisor.as_ref().map(|role| format!("{role} guides a rework")),
        stage.lead.as_ref().map(|role| format!("{role} gets minor findings")),
        flag(stage.confirm_verdicts, "verdicts confirmed"),
        flag(stage.report, "reports written"),
        stage.run.as_ref().map(|run| format!("runs {}", run.steps().cloned().collect::<Vec<_>>().join(", "))),
        stage.run.as_ref().and_then(|run| Some(format!("on failure {} and a revert", run.undo.as_ref()?))),
        flag(stage.publish, "pull request"),
        flag(stage.hand_off.is_some(), "hand-off"),
        flag(stage.approval, "a person approves"),
        flag(stage.land, "checks, then the commit lands"),
    ];
    parts.into_iter().flatten().chain(thresholds).chain(closing.into_iter().flatten()).collect()
}

fn reviewer(reviewer: &Reviewer) -> String {
    let tag = reviewer.on_tag.as_ref().map(|tag| format!("tag {tag}"));
    let conditions: Vec<_> = tag.into_iter().chain(reviewer.on_risk_paths.then(|| "risk paths".to_owned())).collect();
    match conditions.is_empty() {
        true => reviewer.role.to_string(),
        false => format!("{} (on {})", reviewer.role, conditions.join(" or ")),
    }
}

/// Nodes are numbered, since a stage may be named like a keyword of Mermaid's.
pub fn mermaid(workflow: &Workflow) -> String {
    let stages = || (1..).zip(&workflow.stages);
    let mut lines = vec![format!("ready([{}]) --> locked([{}]) --> s1", state::READY, state::LOCKED)];
    for (number, stage) in stages() {
        let label: Vec<_> = [stage.name.to_string()].into_iter().chain(stage_parts(stage)).map(escape).collect();
        let next = if number == workflow.stages.len() {
            format!("done([{}])", state::DONE)
        } else {
            format!("s{}", number + 1)
        };
        lines.push(format!("s{number}[\"{}\"] --> {next}", label.join("<br>")));
    }
    let may_reject = |(number, stage): &(usize, &Stage)| {
        let is_gate = stage.checks || stage.confirm_verdicts || stage.approval || stage.land;
        *number == 1 || is_gate || !stage.reviewers.is_empty()
    };
    let rejecting: Vec<_> = stages().filter(may_reject).map(|(number, _)| format!("s{number}")).collect();
    lines.push(format!("{} -.-> rework([{}])", rejecting.join(" & "), state::REWORK));
    lines.push(format!("rework -.->|up to {} times| s1", workflow.limits.reworks));
    let waiting = workflow.escalation.state.as_ref().map_or("a person decides", |state| state.as_str());
    lines.push(format!("rework -.->|then| person{{{{\"{waiting}\"}}}}"));
    format!("flowchart TD\n    {}\n", lines.join("\n    "))
}

/// Mermaid's own entities keep a user's text from ending the label.
fn escape(text: String) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || " _-.,()".contains(c);
    text.chars().map(|c| if is_plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) }).collect()
}
