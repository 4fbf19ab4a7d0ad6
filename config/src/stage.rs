//! One stage of a workflow file, and the rules that it must meet.

use std::collections::BTreeSet;

use woodward_proto::{Author, Gate, Reviewer, Role, Stage, Task, clip};

use crate::{
    delivery,
    names::{name_fault, read_role},
    reader::TomlField,
};

const TASKS: [(&str, Task); 2] = [("implement", Task::Implement), ("document", Task::Document)];
const HIGHEST_SCORE: u32 = 10;
const GATES: [(&str, Gate); 4] = [
    ("report", Gate::Report),
    ("evidence", Gate::Evidence),
    ("reflection", Gate::Reflection),
    ("change_or_reason", Gate::ChangeOrReason),
];

pub(crate) fn read(field: &TomlField, own_roles: &BTreeSet<Role>) -> Option<Stage> {
    let mut table = field.table()?;
    let name = table.need("name", "name = \"MY_STAGE\"", TomlField::text).unwrap_or_default();
    let author = table.read("author", |field| read_author(field, own_roles));
    let reviewers = table.read("reviewer", |field| field.tables(|item| read_reviewer(item, own_roles)));
    let min_score = table.read("min_score", |field| field.up_to(HIGHEST_SCORE));
    let min_score_for = table.read("min_score_for", |field| {
        let scores = field
            .table()?
            .fields()
            .map(|file| Some((file.key.to_owned(), file.up_to(HIGHEST_SCORE)?)))
            .collect::<Vec<_>>();
        scores.into_iter().collect()
    });
    let [advisor, lead] = ["advisor", "lead"].map(|key| table.read(key, |field| read_role(field, own_roles)));
    let checks = table.get("checks").and_then(|field| Some((field.flag()?, field)));
    let [when, unless] = ["when", "unless"].map(|key| table.read(key, delivery::read_condition));
    let [intake, hand_off, hand_back] = ["intake", "hand_off", "hand_back"]
        .map(|key| table.read(key, |field| delivery::read_hand_off(field, own_roles)));
    let (lane, run) =
        (table.read("lane", TomlField::text), table.read("run", |field| delivery::read_run(field, own_roles)));
    let mut flag = |key| table.read(key, TomlField::flag).unwrap_or_default();
    let stage = Stage {
        name: name.as_str().into(),
        when,
        unless,
        lane,
        intake,
        mockup: flag("mockup"),
        author,
        memory: flag("memory"),
        checks: checks.as_ref().is_some_and(|(is_set, _)| *is_set),
        reviewers: reviewers.unwrap_or_default(),
        confirm_verdicts: flag("confirm_verdicts"),
        triage: flag("triage"),
        delta: flag("delta"),
        min_score,
        min_score_for: min_score_for.unwrap_or_default(),
        advisor,
        lead,
        report: flag("report"),
        run,
        publish: flag("publish"),
        hand_off,
        hand_back,
        approval: flag("approval"),
        land: flag("land"),
    };
    if let Some((false, field)) = checks.filter(|_| stage.land) {
        let message = format!("the stage {:?} would land without checks", clip(&name, 60));
        field.error(message, "remove checks = false: the checks always run on the commit that lands");
    }
    table.finish(&[(
        "at the top of the file",
        &["description", "scope", "single_ticket_words", "limits", "mode", "escalation"],
    )]);
    Some(stage)
}

fn read_author(field: &TomlField, own_roles: &BTreeSet<Role>) -> Option<Author> {
    let mut table = field.table()?;
    let role = table.read("role", |field| read_role(field, own_roles));
    let or_owner = table.read("or_owner", |field| field.list(|item| read_role(item, own_roles))).unwrap_or_default();
    let task = table.need("task", "task = \"implement\"", |field| field.choice(&TASKS));
    let gates = table.read("gates", |field| field.list(|gate| gate.choice(&GATES))).unwrap_or_default();
    let paths = table.read("paths", TomlField::patterns).unwrap_or_default();
    table.finish(&[]);
    Some(Author { role, or_owner, task: task?, gates, paths })
}

fn read_reviewer(field: &TomlField, own_roles: &BTreeSet<Role>) -> Option<Reviewer> {
    if field.is_text() {
        return Some(Reviewer { role: read_role(field, own_roles)?, on_tag: None, on_risk_paths: false });
    }
    let mut table = field.table()?;
    let role = table.need("role", "role = \"QA\"", |field| read_role(field, own_roles));
    let on_tag = table.read("on_tag", TomlField::text);
    let on_risk_paths = table.read("on_risk_paths", TomlField::flag).unwrap_or_default();
    table.finish(&[]);
    Some(Reviewer { role: role?, on_tag, on_risk_paths })
}

/// Returns each rule that the stage breaks, as a message and its hint.
pub(crate) fn faults(stages: &[Stage], index: usize, has_labels: bool) -> Vec<(String, String)> {
    let (stage, earlier, is_last) = (&stages[index], &stages[..index], index + 1 == stages.len());
    let name = stage.name.as_str();
    let task = stage.author.as_ref().map(|author| author.task);
    let gates = stage.author.as_ref().map_or(&[][..], |author| &author.gates);
    let has_reviewers = |stage: &Stage| !stage.reviewers.is_empty();
    let last_author = stages[..=index].iter().rposition(|stage| stage.author.is_some()).unwrap_or(0);
    let is_after_landing = earlier.iter().any(|stage| stage.land);
    let is_unreachable = is_after_landing && (stage.prepares() || stage.land);
    let is_scored = stage.min_score.is_some() || !stage.min_score_for.is_empty();
    let shapes_review = stage.triage || stage.delta || is_scored || stage.advisor.is_some() || stage.lead.is_some();
    let roles: BTreeSet<_> = stage.reviewers.iter().map(|reviewer| &reviewer.role).collect();
    let rules = [
        (
            index == 0 && task != Some(Task::Implement),
            "is the first, and needs an author who implements",
            "add author = { task = \"implement\" }",
        ),
        (is_last && !stage.land && !is_after_landing, "is the last, and must land", "add land = true"),
        (
            is_unreachable,
            "is unreachable, since an earlier stage lands",
            "only a stage that runs a command or gives a label can follow land = true",
        ),
        (shapes_review && !has_reviewers(stage), "says how to review, but has no reviewer", "add reviewer = [\"QA\"]"),
        (stage.report && !stage.land, "writes the reports, but does not land", "move report = true to the last stage"),
        (
            (is_last || stage.land) && !is_unreachable && task.is_some(),
            "is the last, and can have no author",
            "move the author to an earlier stage",
        ),
        (stage.mockup && task.is_none(), "has a mockup but no author", "move mockup = true to the first stage"),
        (
            !gates.contains(&Gate::Report)
                && gates.iter().any(|gate| matches!(gate, Gate::Evidence | Gate::Reflection)),
            "asks for evidence or a reflection, but for no report",
            "add \"report\" to the gates",
        ),
        (roles.len() < stage.reviewers.len(), "has the same reviewer twice", "keep one of them"),
        (
            stage.confirm_verdicts && !stages[last_author..=index].iter().any(has_reviewers),
            "confirms verdicts, but no reviewer has seen the last author's work",
            "add a reviewer, or remove confirm_verdicts",
        ),
        (
            index > 0 && (!is_last || is_after_landing) && !stage.has_parts() && !has_labels,
            "does nothing",
            "give it an author, checks, a reviewer or an approval, or remove it",
        ),
    ];
    let broken = rules
        .into_iter()
        .chain(delivery::rules(stages, index))
        .filter(|(is_broken, ..)| *is_broken)
        .map(|(_, message, hint)| (message, hint));
    let broken = name_fault(name, earlier).into_iter().chain(broken);
    broken.map(|(message, hint)| (format!("the stage {:?} {message}", clip(name, 60)), hint.to_owned())).collect()
}
