//! An `AgentInput`: a request for a document, a review or guidance.

use serde_json::{Value, value::RawValue};
use woodward_proto::{
    AgentInput, AgentType, Expectation, Level, PathPattern, Role, TicketId, Timestamp, clip, nearest,
};

use super::family::Member;
use crate::{collector::Collector, field::Field, limits::MAX_TICKET_BYTES, value::Form};

const WORKFLOW: &str = "document";
const SHAPE: &str = "a request needs requestId, agentType and task.type; agent-input.schema.json has the rest";

/// A misspelt constraint would otherwise go unchecked in silence.
const KEYS: [(&str, &[&str]); 3] = [
    ("task", &["type", "documentType", "priority", "deadline"]),
    ("constraints", &["maxLength", "requiredSections", "forbiddenContent", "style", "depth"]),
    ("coordination", &["parentRequestId", "dependentTasks", "notifyAgents"]),
];

pub(super) fn is_request<'a>(mut keys: impl Iterator<Item = &'a str>) -> bool {
    keys.any(|key| matches!(key, "requestId" | "agentType"))
}

pub(super) fn read(raw: &RawValue, line: usize, collector: &mut Collector) -> Option<Member> {
    let json: Value = serde_json::from_str(raw.get()).unwrap_or_default();
    let name = json["requestId"].as_str().map_or_else(|| "this request".to_owned(), |id| clip(id, 128));
    collector.note_request(json["requestId"].as_str().unwrap_or_default());
    if raw.get().len() > MAX_TICKET_BYTES {
        let message = format!("{name} is larger than {} KiB", MAX_TICKET_BYTES >> 10);
        collector.error(line, message, "commit the long text as a file, and name that in input.content");
        return None;
    }
    let request: AgentInput = match serde_json::from_str(raw.get()) {
        Ok(request) => request,
        Err(error) => {
            let cause = error.to_string();
            let cause = clip(cause.split(" at line ").next().unwrap_or_default(), 300);
            collector.error(
                line + error.line().saturating_sub(1),
                format!("{name} is no valid AgentInput: {cause}"),
                SHAPE,
            );
            return None;
        }
    };
    for (part, known) in KEYS {
        for key in json[part].as_object().into_iter().flat_map(|part| part.keys()) {
            if let Some(near) = nearest(key, known.iter().copied()).filter(|near| near != key) {
                let message = format!("{name}: {part}.{} is not read", clip(key, 60));
                collector.warn(line, message, format!("did you mean {near}?"));
            }
        }
    }
    if request.task.deadline.as_ref().is_some_and(|deadline| deadline.parse::<Timestamp>().is_err()) {
        collector.warn(line, format!("{name}: its deadline is no time"), "write it like 2030-01-31T17:00:00Z");
    }
    let member = member(request, line).map_err(|(cause, hint)| collector.error(line, format!("{name} {cause}"), hint));
    member.ok()
}

fn member(request: AgentInput, line: usize) -> Result<Member, (String, &'static str)> {
    let id = TicketId::parse(&request.request_id).map_err(|invalid| (format!("has a bad id: {invalid}"), SHAPE))?;
    let AgentInput { task, input, constraints, coordination, .. } = &request;
    let is_given = |text: &Option<String>| text.as_ref().is_some_and(|text| !text.trim().is_empty());
    let document =
        [&input.document_type, &task.document_type].into_iter().find(|name| is_given(name)).cloned().flatten();
    let lacking = match request.agent_type {
        AgentType::Generator if document.is_none() => Some(("task.documentType", "name the file, such as VISION.md")),
        AgentType::Reviewer if !is_given(&input.content) => Some(("input.content", "put the document there")),
        AgentType::Advisor if !is_given(&input.question) => Some(("input.question", "say what is asked")),
        _ => None,
    };
    if let Some((field, hint)) = lacking {
        return Err((format!("lacks {field}"), hint));
    }
    let path = match (input.metadata.get("path").and_then(Value::as_str), document.as_deref().map(str::trim)) {
        (Some(path), _) => path.to_owned(),
        (None, Some(name)) => {
            let ending = if name.contains('.') { "" } else { ".md" };
            format!("{}{name}{ending}", if name.contains('/') { "" } else { "docs/" })
        }
        (None, None) => format!("docs/{}.md", id.file_name()),
    };
    let hint = "name one file of the repository in task.documentType or input.metadata.path";
    let path = PathPattern::parse(&path).map_err(|invalid| (format!("has a bad path: {invalid}"), hint))?;
    if path.as_str().contains('*') || path.as_str().ends_with('/') {
        return Err((format!("asks for {path}, which is not one file"), hint));
    }
    let (title, description) = wording(&request, &path);
    let priority = match task.priority {
        Level::High => "high",
        Level::Medium => "medium",
        Level::Low => "low",
    };
    let mut member = Member::new(line);
    let fields = [(Field::Id, id.as_str()), (Field::Title, &title), (Field::Description, &description)];
    let fields = fields.into_iter().chain([(Field::Priority, priority), (Field::Workflow, WORKFLOW)]);
    for (field, text) in fields.chain(coordination.dependent_tasks.iter().map(|id| (Field::DependsOn, id.as_str()))) {
        member.draft.put(field, text, Form::Item, line);
    }
    let role = Role::named(if request.agent_type == AgentType::Advisor { "Advisor" } else { "Generator" });
    member.draft.put(Field::Owner, role.as_str(), Form::Item, line);
    member.parent = coordination.parent_request_id.clone();
    let filled = |texts: &[String]| texts.iter().filter(|text| !text.trim().is_empty()).cloned().collect();
    let document = Expectation {
        min_lines: Some(1),
        sections: filled(&constraints.required_sections),
        forbidden: filled(&constraints.forbidden_content),
        max_characters: constraints.max_length,
        ..Expectation::exists(path)
    };
    member.draft.request = Some((Box::new(request), document));
    Ok(member)
}

/// Returns the ticket's title and description. The agents get the whole request besides.
fn wording(request: &AgentInput, path: &PathPattern) -> (String, String) {
    match request.agent_type {
        AgentType::Generator => (format!("Write {path}"), format!("Write the document {path}, in Markdown.")),
        AgentType::Reviewer => (
            format!("Review {path}"),
            format!(
                "The request's `input.content` is to be reviewed. Put it in {path} as it is, and change it only when \
                 feedback asks for that."
            ),
        ),
        AgentType::Advisor => (
            format!("Give guidance in {path}"),
            format!(
                "Answer the request's `input.question` in {path}, with your reasoning and the alternatives. In your \
                 report, give the short `answer`, the reasoning as `details`, `alternatives` and `suggestions`."
            ),
        ),
        AgentType::Coordinator => (
            format!("Bring the documents together in {path}"),
            format!("Write {path}: an overview of the documents that this request waited for, with a link to each."),
        ),
    }
}
