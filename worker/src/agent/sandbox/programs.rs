//! Which of the well-known programs an agent starts.

use std::{fs, path::Path};

use woodward_proto::AgentSpec;

const MAX_SCRIPT_BYTES: u64 = 64 << 10;

pub(crate) struct Programs {
    /// Each word may be a program's name or path.
    candidates: Vec<String>,
    /// The program of a `claude` or `codex` agent, whatever its `command` is called.
    own: Option<&'static str>,
    words: Vec<String>,
}

impl Programs {
    /// Finds the agent's programs. A `command` agent's are those that its command names, or a script that the command
    /// names. A script is read in the checkout, where no agent's unlanded edit reaches.
    pub fn of(spec: &AgentSpec, checkout: &Path) -> Self {
        let own = spec.kind.profile().known_program();
        if own.is_some() {
            return Self { candidates: spec.command.clone(), own, words: [&spec.command[..], &spec.args].concat() };
        }
        let mut lines = spec.command.clone();
        let named = spec.command.iter().flat_map(|line| names_in(line).chain([line.clone()]));
        let scripts = named.map(|name| checkout.join(name));
        for script in
            scripts.filter(|path| path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SCRIPT_BYTES))
        {
            let text = fs::read_to_string(script).unwrap_or_default().replace("\\\n", " ");
            // A prompt or a file of settings may mention any program.
            if text.starts_with("#!") {
                lines.extend(text.lines().filter(|line| !line.trim_start().starts_with('#')).map(str::to_owned));
            }
        }
        let split = lines.iter().flat_map(|line| shlex::split(line).unwrap_or_default());
        let words = spec.command.iter().cloned().chain(split).collect();
        Self { candidates: lines.iter().flat_map(|line| names_in(line)).collect(), own, words }
    }

    pub fn includes(&self, program: &str) -> bool {
        self.own.map_or_else(|| self.candidates.iter().any(|name| is_called(name, program)), |own| own == program)
    }

    /// Returns the absolute path by which the agent starts the program, or else its name.
    pub fn named(&self, program: &'static str) -> String {
        let is_whole_command = self.own.is_some() && self.candidates.len() == 1;
        let mut paths = self.candidates.iter().filter(|name| Path::new(name).is_absolute());
        let path = paths.find(|name| (is_whole_command || is_called(name, program)) && Path::new(name).is_file());
        path.cloned().unwrap_or_else(|| program.to_owned())
    }

    /// Returns the arguments of all that the agent starts.
    pub fn words(&self) -> &[String] {
        &self.words
    }
}

fn is_called(name: &str, program: &str) -> bool {
    name.rsplit('/').next() == Some(program)
}

fn names_in(line: &str) -> impl Iterator<Item = String> {
    line.split(|c: char| c.is_whitespace() || "\"'`;|&()<>[],".contains(c)).map(str::to_owned)
}
