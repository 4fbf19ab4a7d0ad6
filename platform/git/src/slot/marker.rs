//! What is known of a slot. The marker is kept beside the worktree, so that it outlives a crash and no agent stumbles
//! on it.

use std::{collections::BTreeSet, fs, io, path::PathBuf};

use serde::{Deserialize, Serialize};
use woodward_proto::{Oid, TicketId, Work};

use super::{SlotLocation, setup::SetupInputs};
use crate::{Result, error::At, files};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Marker {
    /// The ticket whose ignored files the worktree may hold.
    pub ticket: Option<TicketId>,
    /// The attempt is present while the worktree may hold work that nothing else does.
    pub attempt: Option<SlotAttempt>,
    /// What the last whole setup was made from.
    pub setup: Option<SetupInputs>,
    /// The tree on which that setup ran.
    pub set_up_on: Option<Oid>,
    /// The files that were copied from the user's checkout.
    pub copied: BTreeSet<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SlotAttempt {
    pub ticket: TicketId,
    /// The logged work from which the attempt began.
    pub from: Option<Work>,
    pub base: Oid,
    /// What the worktree held at its start, after any rebase.
    pub start_tree: Oid,
    pub conflicts: Vec<String>,
    /// The files that somebody else's commits on the ticket's branch added to the attempt's start.
    #[serde(default)]
    pub taken_in: Vec<String>,
    /// Where Woodward last saw or put the ticket's branch. Woodward may move the branch from there, and lose nothing.
    pub branch_at: Option<Oid>,
    /// The tree that Woodward last put on that branch.
    pub saved_tree: Option<Oid>,
    /// Setup has not ended, so no agent has begun, and any new file is the setup's.
    pub awaits_setup: bool,
}

impl SlotLocation {
    pub(super) fn marker_file(&self) -> PathBuf {
        self.beside("json")
    }

    /// Reads the slot's marker. A slot with a garbled marker, or with no folder, is taken as new.
    pub fn marker(&self) -> Result<Marker> {
        let file = self.marker_file();
        match fs::read(&file) {
            Ok(bytes) if files::is_folder(&self.path) => Ok(serde_json::from_slice(&bytes).unwrap_or_default()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error).at(&file),
            _ => Ok(Marker::default()),
        }
    }

    /// Applies the change to the marker on disk, durably, and gives the result.
    pub fn update_marker(&self, change: impl FnOnce(&mut Marker)) -> Result<Marker> {
        let before = self.marker()?;
        let mut marker = before.clone();
        change(&mut marker);
        if marker != before {
            let file = self.marker_file();
            files::write_durably(&file, &serde_json::to_vec(&marker).map_err(io::Error::from).at(&file)?)?;
        }
        Ok(marker)
    }
}
