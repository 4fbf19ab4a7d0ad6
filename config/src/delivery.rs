//! The parts of a workflow file that reach beyond the repository, and the rules that they must meet.

use std::collections::BTreeSet;

use woodward_proto::{Condition, HandOff, HandOffField, Labels, Role, Run, Size, Stage, StateName};

use crate::{
    names::{name_fault, read_role},
    reader::TomlField,
};

pub(crate) fn read_condition(field: &TomlField) -> Option<Condition> {
    let mut table = field.table()?;
    let sizes = table.read("sizes", |field| field.list(|size| size.choice(&Size::NAMES))).unwrap_or_default();
    let switch = table.read("switch", TomlField::text);
    table.finish(&[]);
    let condition = Some(Condition { sizes, switch }).filter(|condition| *condition != Condition::default());
    field.accept(condition.ok_or("this condition names nothing"), "write { sizes = [\"L\", \"XL\"] }, or name a switch")
}

pub(crate) fn read_run(field: &TomlField, own_roles: &BTreeSet<Role>) -> Option<Run> {
    let mut table = field.table()?;
    let role = table.need("role", "role = \"Admin\"", |field| read_role(field, own_roles));
    let command = table.need("command", "command = \"deploy\"", TomlField::text);
    let (verify, undo) =
        (table.read("verify", TomlField::texts).unwrap_or_default(), table.read("undo", TomlField::text));
    table.finish(&[]);
    Some(Run { role: role?, command: command?, verify, undo })
}

pub(crate) fn read_hand_off(field: &TomlField, own_roles: &BTreeSet<Role>) -> Option<HandOff> {
    let mut table = field.table()?;
    let title = table.need("title", "title = \"Ready for testing\"", TomlField::text);
    let from = table.need("from", "from = \"Builder\"", |field| read_role(field, own_roles));
    let names = HandOffField::ALL.map(|(field, name, _)| (name, field));
    let [fields, sized, optional] = ["fields", "sized", "optional"]
        .map(|key| table.read(key, |field| field.list(|item| item.choice(&names))).unwrap_or_default());
    let sized_from = table.read("sized_from", |field| field.choice(&Size::NAMES)).unwrap_or(Size::M);
    table.finish(&[]);
    Some(HandOff { title: title?, from: from?, fields, sized, sized_from, optional })
}

pub(crate) fn read_labels(field: &TomlField, stages: &[Stage]) -> Option<Labels> {
    let mut table = field.table()?;
    let rejected: Option<StateName> = table.read("rejected", |field| {
        let name = field.text()?;
        let fault = name_fault(&name, stages).map(|(fault, _)| format!("this state {fault}"));
        field.accept(fault.map_or(Ok(name.as_str().into()), Err), "write rejected = \"Sent-Back\"")
    });
    let label = |item: &TomlField| {
        let name = StateName::from(item.text()?.as_str());
        let is_known = rejected.as_ref() == Some(&name) || stages.iter().skip(1).any(|stage| stage.name == name);
        let found = Some(name).filter(|_| is_known || stages.is_empty());
        item.accept(found.ok_or("this is no label"), "name `rejected`, or a stage other than the first")
    };
    let order =
        table.need("order", "order = [\"Released\", \"Testing\"]", |field| field.list(label)).unwrap_or_default();
    let rejected_from = table.read("rejected_from", |field| field.list(label)).unwrap_or_default();
    table.finish(&[]);
    if let Some(name) = rejected.iter().chain(&rejected_from).find(|name| !order.contains(name)) {
        field.error(format!("the label {name} is not in `order`"), "add it there");
    }
    Some(Labels { order, rejected, rejected_from })
}

/// Lists each rule, whether the stage breaks it, and the hint.
pub(crate) fn rules(stages: &[Stage], index: usize) -> [(bool, &'static str, &'static str); 7] {
    let stage = &stages[index];
    let is_after_landing = stages[..index].iter().any(|earlier| earlier.land);
    let names: Vec<_> = stage.run.iter().flat_map(|run| run.steps().chain(&run.undo)).collect();
    [
        (
            (index == 0 || stage.land) && (stage.when.is_some() || stage.unless.is_some()),
            "cannot be skipped, since it is the first or it lands",
            "remove `when` and `unless`",
        ),
        (index > 0 && stage.intake.is_some(), "has an intake, but is not the first", "move it to the first stage"),
        (stage.hand_back.is_some() && stage.reviewers.is_empty(), "hands back, but has no reviewer", "add a reviewer"),
        (
            stage.land && (stage.run.is_some() || stage.hand_off.is_some()),
            "lands, and can neither run a command nor hand off",
            "move that to a stage of its own",
        ),
        (
            !is_after_landing && stage.run.as_ref().is_some_and(|run| run.undo.is_some()),
            "has `undo`, but nothing has landed yet",
            "remove `undo`, or move the stage after the one that lands",
        ),
        (
            names.iter().collect::<BTreeSet<_>>().len() < names.len(),
            "runs a command twice",
            "give each a name of its own",
        ),
        (
            index == 0 && stage.lane.is_some(),
            "is the first, and can have no lane",
            "use the ticket's Resources for that",
        ),
    ]
}
