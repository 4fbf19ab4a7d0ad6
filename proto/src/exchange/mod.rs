//! Requests for documents and their results, in the shape that other programs exchange them. The JSON Schemas in
//! `docs/schemas` are made from these types.

mod input;
mod output;

pub use input::*;
pub use output::*;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_schemas_are_those_of_the_types() {
        for (name, schema) in
            [("agent-input", schemars::schema_for!(AgentInput)), ("agent-output", schemars::schema_for!(AgentOutput))]
        {
            let path = format!("{}/../docs/schemas/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
            if std::env::var_os("UPDATE_SCHEMAS").is_some() {
                std::fs::write(&path, format!("{:#}\n", schema.as_value())).unwrap();
            }
            let published: serde_json::Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
            assert_eq!(published, *schema.as_value(), "run this test with UPDATE_SCHEMAS=1");
        }
    }
}
