//! What the checks gave on the trees that this machine has checked lately. A tree that lands is the next change's base,
//! so a base seldom has to run again. Whatever goes wrong here only costs that run.

use std::{
    collections::BTreeMap,
    fs::{self, File, TryLockError},
    io::{BufReader, Seek, Write},
    path::Path,
    time::Duration,
};

use serde::{Deserialize, Serialize};
use woodward_proto::{Ending, Oid};

use crate::{attempt::AttemptContext, inventory::Inventory};

const MAX_FILES: usize = 128;
const POLL: Duration = Duration::from_millis(25);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct KnownRun {
    pub has_passed: bool,
    pub inventory: Option<Inventory>,
}

/// The last run of each check on one tree, by the check's command.
pub(super) type KnownRuns = BTreeMap<String, KnownRun>;

/// One tree's file. It is locked while the checks run, so that another job waits for the result and does not repeat them.
pub(super) struct Entry(Option<File>);

impl Entry {
    /// Takes the entry, or returns none while another job has it.
    pub fn try_take(attempt: &AttemptContext, tree: &Oid) -> Option<Self> {
        let folder = attempt.dir.inventories();
        let mut options = File::options();
        options.read(true).write(true).create(true);
        let Ok(file) = fs::create_dir_all(&folder).and_then(|()| options.open(folder.join(tree.as_str()))) else {
            return Some(Self(None));
        };
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => None,
            locked => Some(Self(locked.ok().map(|()| file))),
        }
    }

    pub async fn take(attempt: &AttemptContext, tree: &Oid) -> Result<Self, Ending> {
        loop {
            if let Some(entry) = Self::try_take(attempt, tree) {
                return Ok(entry);
            }
            if attempt.is_stopping() {
                return Err(Ending::Stopped);
            }
            attempt.heartbeat.touch();
            attempt.set_activity("waiting for the checks of its base");
            tokio::time::sleep(POLL).await;
        }
    }

    pub fn read(&self) -> KnownRuns {
        self.0.as_ref().and_then(|file| serde_json::from_reader(BufReader::new(file)).ok()).unwrap_or_default()
    }

    pub fn write(self, attempt: &AttemptContext, runs: &KnownRuns) {
        let (Some(mut file), Ok(json)) = (self.0, serde_json::to_vec(runs)) else { return };
        let _ = file.set_len(0).and_then(|()| file.rewind()).and_then(|()| file.write_all(&json));
        remove_oldest(&attempt.dir.inventories());
    }
}

fn remove_oldest(folder: &Path) {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut trees: Vec<_> = paths.filter(|path| path.extension().is_none()).collect();
    if trees.len() > MAX_FILES {
        trees.sort_by_cached_key(|path| path.metadata().and_then(|file| file.modified()).ok());
        for path in &trees[..MAX_FILES / 2] {
            let _ = fs::remove_file(path);
        }
    }
}
