//! Codex prints its tokens only when a turn completes, which is too late for a budget and never for a stopped turn.
//! Its own record of the conversation has them after each request. Where that cannot be read, the printed total remains.

use std::{
    env,
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use serde_json::Value;
use woodward_proto::{AgentSpec, Usage};

use super::codex;
use crate::agent::lines::Lines;

/// A line with a count is far shorter.
const MAX_LINE_BYTES: usize = 16 << 10;
/// The records lie in folders for the year, the month and the day.
const DEPTH: usize = 3;
/// The record appears soon after the start, or not at all.
const MAX_SEARCHES: u32 = 8;

pub(super) struct Rollout {
    sessions: PathBuf,
    searches: u32,
    file: Option<File>,
    lines: Lines,
}

impl Rollout {
    pub fn new(spec: &AgentSpec) -> Self {
        let folder =
            |name: &str| spec.env.get(name).map(PathBuf::from).or_else(|| env::var_os(name).map(PathBuf::from));
        let home = folder("CODEX_HOME").unwrap_or_else(|| folder("HOME").unwrap_or_default().join(".codex"));
        Self { sessions: home.join("sessions"), searches: 0, file: None, lines: Lines::new(MAX_LINE_BYTES) }
    }

    /// The conversation's latest total, if one was recorded since the last look.
    pub fn total(&mut self, id: &str) -> Option<Usage> {
        if self.file.is_none() && self.searches < MAX_SEARCHES {
            self.searches += 1;
            self.file = find(&self.sessions, &format!("-{id}.jsonl"), DEPTH).and_then(|path| File::open(path).ok());
        }
        let (file, mut total, mut buffer) = (self.file.as_mut()?, None, [0; 16 << 10]);
        while let Ok(length @ 1..) = file.read(&mut buffer) {
            self.lines.push(&buffer[..length], |line| total = total_in(line).or(total));
        }
        total
    }
}

/// Looks in the latest folders first.
fn find(folder: &Path, ending: &str, depth: usize) -> Option<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths.into_iter().rev().find_map(|path| match depth {
        0 => path.to_string_lossy().ends_with(ending).then_some(path),
        _ => find(&path, ending, depth - 1),
    })
}

fn total_in(line: &[u8]) -> Option<Usage> {
    let record: Value = serde_json::from_slice(line).ok()?;
    record.pointer("/payload/info/total_token_usage").map(codex::tokens)
}
