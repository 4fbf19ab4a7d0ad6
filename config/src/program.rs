//! Agents' programs that lie in the repository, such as `./tools/x`.

use std::path::Path;

use woodward_proto::AgentSpec;

/// Returns the agent's program, from the root.
pub fn own_program(spec: &AgentSpec, root: &Path) -> Option<String> {
    let in_script = spec.command.iter().find_map(|word| word.strip_prefix(&quoted(root))?.split_whitespace().next());
    let listed = || Path::new(spec.command.first()?).strip_prefix(root).ok()?.to_str();
    let program = in_script.or_else(listed)?.trim_start_matches("./");
    Some(program.to_owned()).filter(|program| !program.is_empty() && !program.contains("../"))
}

/// Returns the same agent, with its program taken from a copy of the root.
pub fn with_program_in(spec: &AgentSpec, root: &Path, copy: &Path) -> AgentSpec {
    let moved = |(index, word): (usize, &String)| match Path::new(word).strip_prefix(root) {
        Ok(program) if index == 0 => copy.join(program).to_string_lossy().into_owned(),
        _ => word.strip_prefix(&quoted(root)).map_or_else(|| word.clone(), |rest| quoted(copy) + rest),
    };
    AgentSpec { command: spec.command.iter().enumerate().map(moved).collect(), ..spec.clone() }
}

/// Returns the folder as it opens a command line.
fn quoted(folder: &Path) -> String {
    format!("'{}'/", folder.to_string_lossy().replace('\'', r"'\''"))
}
