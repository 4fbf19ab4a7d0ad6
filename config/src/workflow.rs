//! The built-in workflows, and the rules that any workflow file must meet.

use std::{collections::BTreeSet, path::Path, sync::Arc};

use woodward_proto::{Limits, Problem, Role, SETTINGS_FILE, ScopeMode, Stage, Workflow, clip, one_line};

use crate::{
    file::read_text,
    reader::{Field, Source, Table},
    settings::resolve,
    stage,
};

const BUILT_IN: [(&str, &str); 2] =
    [("sdlc", include_str!("../workflows/sdlc.toml")), ("quick", include_str!("../workflows/quick.toml"))];
const MAX_STAGES: usize = 64;
const MAX_LIMIT: u32 = 100;

pub(crate) const SCOPE_MODES: [(&str, ScopeMode); 2] = [("hard", ScopeMode::Hard), ("advisory", ScopeMode::Advisory)];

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

fn parse(text: &str, file: &str, own_roles: &BTreeSet<Role>) -> Result<Workflow, Vec<Problem>> {
    let source = Source::new(file, text);
    let document = source.parse().map_err(|problem| vec![problem])?;
    let mut top = Table::top(&source, &document);
    let workflow = Workflow {
        name: top.need("name", "name = \"my-workflow\" at the top", read_name).unwrap_or_default(),
        description: top.read("description", Field::any_text).unwrap_or_default(),
        scope: top.read("scope", |field| field.choice(&SCOPE_MODES)).unwrap_or_default(),
        single_ticket_words: top.read("single_ticket_words", Field::flag).unwrap_or_default(),
        limits: top.read("limits", read_limits).unwrap_or_default(),
        stages: top
            .need("stage", "a [[stage]] section for each stage", |field| read_stages(&source, file, field, own_roles))
            .unwrap_or_default(),
    };
    top.finish(&[]);
    let problems = source.take_problems();
    if problems.is_empty() { Ok(workflow) } else { Err(problems) }
}

fn read_name(field: &Field) -> Option<String> {
    let name = Some(field.text()?).filter(|name| name.len() <= 64 && one_line(name) == *name);
    field.accept(name.ok_or("this is not one short line"), "write name = \"my-workflow\"")
}

fn read_limits(field: &Field) -> Option<Limits> {
    let (mut table, default) = (field.table()?, Limits::default());
    let mut limit = |key, default| table.read(key, |field| field.up_to(MAX_LIMIT)).unwrap_or(default);
    let limits = Limits {
        reworks: limit("reworks", default.reworks),
        retries: limit("retries", default.retries),
        conflicts: limit("conflicts", default.conflicts),
        questions: limit("questions", default.questions),
    };
    table.finish(&[]);
    Some(limits)
}

fn read_stages(source: &Source, file: &str, field: &Field, own_roles: &BTreeSet<Role>) -> Option<Vec<Stage>> {
    let read = |item: &Field| {
        let reported = source.problem_count();
        Some((stage::read(item, own_roles)?, (item.line(), source.problem_count() == reported)))
    };
    let (stages, places): (Vec<_>, Vec<_>) = field.tables(read)?.into_iter().unzip();
    if !(2..=MAX_STAGES).contains(&stages.len()) {
        let hint = "start with a [[stage]] that has an author, and end with one that has land = true";
        field.error(format!("a workflow has 2 to {MAX_STAGES} stages"), hint);
        return None;
    }
    // What a misread stage seems to lack would only mislead.
    for (index, (line, _)) in places.into_iter().enumerate().filter(|(_, (_, is_whole))| *is_whole) {
        for (message, hint) in stage::faults(&stages, index) {
            source.report(Problem::error(file, line, message).with_hint(hint));
        }
    }
    Some(stages)
}
