//! One stage of a workflow file, and the rules that it must meet.

use std::collections::BTreeSet;

use woodward_proto::{Author, Gate, Reviewer, Role, SETTINGS_FILE, Stage, Task, clip, nearest, state};

use crate::reader::Field;

const TASKS: [(&str, Task); 2] = [("implement", Task::Implement), ("document", Task::Document)];
const GATES: [(&str, Gate); 4] = [
    ("report", Gate::Report),
    ("evidence", Gate::Evidence),
    ("reflection", Gate::Reflection),
    ("change_or_reason", Gate::ChangeOrReason),
];

pub(crate) fn read(field: &Field, own_roles: &BTreeSet<Role>) -> Option<Stage> {
    let mut table = field.table()?;
    let name = table.need("name", "name = \"MY_STAGE\"", Field::text).unwrap_or_default();
    let author = table.read("author", |field| read_author(field, own_roles));
    let reviewers = table.read("reviewer", |field| field.tables(|item| read_reviewer(item, own_roles)));
    let mut flag = |key| table.read(key, Field::flag).unwrap_or_default();
    let stage = Stage {
        name: name.as_str().into(),
        mockup: flag("mockup"),
        author,
        memory: flag("memory"),
        checks: flag("checks"),
        reviewers: reviewers.unwrap_or_default(),
        confirm_verdicts: flag("confirm_verdicts"),
        approval: flag("approval"),
        land: flag("land"),
    };
    table.finish(&[("at the top of the file", &["description", "scope", "single_ticket_words", "limits"])]);
    Some(stage)
}

fn read_author(field: &Field, own_roles: &BTreeSet<Role>) -> Option<Author> {
    let mut table = field.table()?;
    let role = table.read("role", |field| read_role(field, own_roles));
    let task = table.need("task", "task = \"implement\"", |field| field.choice(&TASKS));
    let gates = table.read("gates", |field| field.list(|gate| gate.choice(&GATES))).unwrap_or_default();
    let paths = table.read("paths", Field::patterns).unwrap_or_default();
    table.finish(&[]);
    Some(Author { role, task: task?, gates, paths })
}

fn read_reviewer(field: &Field, own_roles: &BTreeSet<Role>) -> Option<Reviewer> {
    if field.is_text() {
        return Some(Reviewer { role: read_role(field, own_roles)?, on_tag: None, on_risk_paths: false });
    }
    let mut table = field.table()?;
    let role = table.need("role", "role = \"QA\"", |field| read_role(field, own_roles));
    let on_tag = table.read("on_tag", Field::text);
    let on_risk_paths = table.read("on_risk_paths", Field::flag).unwrap_or_default();
    table.finish(&[]);
    Some(Reviewer { role: role?, on_tag, on_risk_paths })
}

fn read_role(field: &Field, own_roles: &BTreeSet<Role>) -> Option<Role> {
    let name = field.text()?;
    let role = Role::recognise(&name, own_roles);
    if role.is_none() {
        let known: Vec<_> = Role::built_in().chain(own_roles.iter().cloned()).collect();
        let near = nearest(&name, known.iter().map(Role::as_str)).unwrap_or_default();
        let hint = format!("did you mean `{near}`? A new role goes in `roles` in {SETTINGS_FILE}");
        field.error(format!("unknown role `{}`", clip(&name, 60)), hint);
    }
    role
}

/// Each rule that the stage breaks, as a message and its hint.
pub(crate) fn faults(stages: &[Stage], index: usize) -> Vec<(String, String)> {
    let (stage, earlier, is_last) = (&stages[index], &stages[..index], index + 1 == stages.len());
    let name = stage.name.as_str();
    let task = stage.author.as_ref().map(|author| author.task);
    let gates = stage.author.as_ref().map_or(&[][..], |author| &author.gates);
    let has_reviewers = |stage: &Stage| !stage.reviewers.is_empty();
    let last_author = stages[..=index].iter().rposition(|stage| stage.author.is_some()).unwrap_or(0);
    let is_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let roles: BTreeSet<_> = stage.reviewers.iter().map(|reviewer| &reviewer.role).collect();
    let parts =
        [task.is_some(), stage.memory, stage.checks, has_reviewers(stage), stage.confirm_verdicts, stage.approval];
    let rules = [
        (
            name.is_empty() || name.len() > 48 || !name.chars().all(is_word),
            "has an invalid name",
            "use up to 48 letters, digits, _ and -",
        ),
        (
            state::RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(name)),
            "has a reserved name",
            "every workflow has this state already: rename or remove the stage",
        ),
        (
            earlier.iter().any(|other| other.name.as_str().eq_ignore_ascii_case(name)),
            "has the name of an earlier stage",
            "rename one of them",
        ),
        (
            index == 0 && task != Some(Task::Implement),
            "is the first, and needs an author who implements",
            "add author = { task = \"implement\" }",
        ),
        (is_last && !stage.land, "is the last, and must land", "add land = true"),
        (!is_last && stage.land, "lands, but is not the last", "keep land = true only in the last stage"),
        (is_last && task.is_some(), "is the last, and can have no author", "move the author to an earlier stage"),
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
            index > 0 && !is_last && !stage.land && !parts.contains(&true),
            "does nothing",
            "give it an author, checks, a reviewer or an approval, or remove it",
        ),
    ];
    let broken = rules.into_iter().filter(|(is_broken, ..)| *is_broken);
    broken.map(|(_, message, hint)| (format!("the stage {:?} {message}", clip(name, 60)), hint.to_owned())).collect()
}
