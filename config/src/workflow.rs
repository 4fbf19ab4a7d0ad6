//! The built-in workflows, and the rules that any workflow file must meet.

use std::{collections::BTreeSet, path::Path, sync::Arc};

use serde::{Deserialize, de::IgnoredAny};
use toml::Spanned;
use woodward_proto::{Gate, Problem, Role, SETTINGS_FILE, Stage, Task, Workflow, clip, nearest, one_line, state};

use crate::{
    file::{line_at, read_text},
    reader::Source,
    settings::resolve,
};

const BUILT_IN: [(&str, &str); 2] =
    [("sdlc", include_str!("../workflows/sdlc.toml")), ("quick", include_str!("../workflows/quick.toml"))];
const MAX_STAGES: usize = 64;
const MAX_LIMIT: u32 = 100;

/// A message and its hint.
type Fault = (String, String);

pub fn built_in_workflow(name: &str) -> Option<Arc<Workflow>> {
    let (name, text) = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()))?;
    parse_workflow(text, name).ok().map(Arc::new)
}

/// Reads a workflow that uses only built-in roles. [`crate::Settings::workflow`] knows the user's own too.
pub fn parse_workflow(text: &str, file: &str) -> Result<Workflow, Vec<Problem>> {
    parse(text, file, &BTreeSet::new())
}

/// A built-in workflow or a file. A name that is neither is blamed on `line` of the settings.
pub(crate) fn load(
    name: &str,
    line: usize,
    root: &Path,
    own_roles: &BTreeSet<Role>,
) -> Result<Arc<Workflow>, Vec<Problem>> {
    if let Some(workflow) = built_in_workflow(name) {
        return Ok(workflow);
    }
    let path = resolve(root, name);
    let is_bare_name = !name.contains(['/', '.']) && !path.is_file();
    if !is_bare_name && let Some(text) = read_text(&path, name).map_err(|problem| vec![problem])? {
        return parse(&text, name, own_roles).map(Arc::new);
    }
    let message = match name {
        "plan" | "document" | "release" => format!("this version does not have the workflow {name:?}"),
        _ => format!("there is no workflow, and no workflow file, named {:?}", clip(name, 200)),
    };
    let hint = "use \"sdlc\", \"quick\", or the path of a TOML file from the repository's root";
    Err(vec![Problem::error(SETTINGS_FILE, line, message).with_hint(hint)])
}

/// Where the parts of a workflow are in its file.
#[derive(Default, Deserialize)]
struct Places {
    limits: Option<Spanned<IgnoredAny>>,
    stage: Vec<Spanned<IgnoredAny>>,
}

fn parse(text: &str, file: &str, own_roles: &BTreeSet<Role>) -> Result<Workflow, Vec<Problem>> {
    let text = text.trim_start_matches('\u{feff}');
    let problem = |offset, (message, hint): Fault| {
        Problem::error(file, line_at(text.as_bytes(), offset), message).with_hint(hint)
    };
    Source::new(file, text).parse().map_err(|problem| vec![problem])?;
    let mut workflow: Workflow = toml::from_str(text)
        .map_err(|error| vec![problem(error.span().map_or(0, |span| span.start), shape_fault(error.message()))])?;
    if !(2..=MAX_STAGES).contains(&workflow.stages.len()) {
        let hint = "start with a [[stage]] that has an author, and end with one that has land = true";
        return Err(vec![problem(0, (format!("a workflow has 2 to {MAX_STAGES} stages"), hint.into()))]);
    }

    let places: Places = toml::from_str(text).unwrap_or_default();
    let start = |place: Option<&Spanned<IgnoredAny>>| place.map_or(0, |place| place.span().start);
    let mut problems = Vec::new();
    if workflow.name.is_empty() || workflow.name.len() > 64 || one_line(&workflow.name) != workflow.name {
        problems.push(problem(0, ("`name` must be one short line".into(), "write name = \"my-workflow\"".into())));
    }
    let limits = workflow.limits;
    if [limits.reworks, limits.retries, limits.conflicts, limits.questions].iter().any(|&limit| limit > MAX_LIMIT) {
        let fault = (format!("a limit is over {MAX_LIMIT}"), "lower it: each turn of a loop costs money".into());
        problems.push(problem(start(places.limits.as_ref()), fault));
    }
    for index in 0..workflow.stages.len() {
        let mut faults = spell_roles(&mut workflow.stages[index], own_roles);
        faults.extend(stage_faults(&workflow.stages, index));
        problems.extend(faults.into_iter().map(|fault| problem(start(places.stage.get(index)), fault)));
    }
    if problems.is_empty() { Ok(workflow) } else { Err(problems) }
}

/// For an unknown key or value, serde lists that name and then the known ones, each in backticks.
fn shape_fault(message: &str) -> Fault {
    let mut names = message.split('`').skip(1).step_by(2);
    let near = names.next().filter(|_| message.starts_with("unknown ")).and_then(|unknown| nearest(unknown, names));
    let hint =
        near.map_or("see \"Workflow files\" in docs/settings.md".into(), |near| format!("did you mean `{near}`?"));
    (clip(message, 400), hint)
}

/// Gives each role its proper spelling, and reports those that nobody knows.
fn spell_roles(stage: &mut Stage, own_roles: &BTreeSet<Role>) -> Vec<Fault> {
    let author = stage.author.iter_mut().filter_map(|author| author.role.as_mut());
    let mut faults = Vec::new();
    for role in author.chain(stage.reviewers.iter_mut().map(|reviewer| &mut reviewer.role)) {
        if let Some(known) = Role::recognise(role.as_str(), own_roles) {
            *role = known;
            continue;
        }
        let known: Vec<_> = Role::built_in().chain(own_roles.iter().cloned()).collect();
        let near = nearest(role.as_str(), known.iter().map(Role::as_str)).unwrap_or_default();
        let hint = format!("did you mean `{near}`? A new role goes in `roles` in {SETTINGS_FILE}");
        faults.push((format!("unknown role `{role}`"), hint));
    }
    faults
}

fn stage_faults(stages: &[Stage], index: usize) -> Vec<Fault> {
    let (stage, earlier, is_last) = (&stages[index], &stages[..index], index + 1 == stages.len());
    let name = stage.name.as_str();
    let task = stage.author.as_ref().map(|author| author.task);
    let gates = stage.author.as_ref().map_or(&[][..], |author| &author.gates);
    let has_reviewers = |stage: &Stage| !stage.reviewers.is_empty();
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
        (
            index > 0 && !matches!(task, None | Some(Task::Implement | Task::Document)),
            "has an author with a task that is not an author's",
            "use \"implement\" or \"document\"; a review goes in reviewer = [{ role = \"QA\" }]",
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
            stage.confirm_verdicts && !stages[..=index].iter().any(has_reviewers),
            "confirms verdicts, but no reviewer comes before it",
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
