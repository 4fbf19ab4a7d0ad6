//! Generates the JSON Schema of a ticket from the table of fields.

use serde_json::{Map, Value, json};

use crate::field::Field;

/// Spellings that the manual or other tools use, besides a field's proper name.
const OTHER_KEYS: [&str; 4] = ["ticket_id", "dependencies", "labels", "estimate"];

fn describe(field: Field) -> Value {
    let one = match field {
        _ if field.is_flag() => json!({"type": ["boolean", "string"]}),
        Field::Id | Field::DependsOn | Field::Blocks | Field::Priority => json!({"type": ["string", "integer"]}),
        Field::Effort => json!({"type": ["string", "number"]}),
        _ => json!({"type": "string"}),
    };
    let mut schema = if field.takes_many() { json!({"anyOf": [one, {"type": "array", "items": one}]}) } else { one };
    schema["title"] = json!(field.name());
    schema
}

#[test]
fn the_published_schema_is_that_of_the_fields() {
    let keys =
        Field::all().map(|field| field.name().to_lowercase().replace(' ', "_")).chain(OTHER_KEYS.map(Into::into));
    let properties: Map<_, _> = keys.map(|key| (key.clone(), describe(Field::named(&key).unwrap()))).collect();
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "A Woodward ticket, or a list of them",
        "anyOf": [{"$ref": "#/$defs/Ticket"}, {"type": "array", "items": {"$ref": "#/$defs/Ticket"}}],
        "$defs": {"Ticket": {
            "type": "object",
            "properties": properties,
            "required": ["title"],
            "anyOf": [{"required": ["id"]}, {"required": ["ticket_id"]}],
        }},
    });
    woodward_test_support::assert_published("ticket", &schema);
}
