//! Keeps secrets out of the texts that pass through no worker: an `external` agent's events, what a commit hook prints,
//! and what a ticket itself gives to a commit or a pull request.

use std::time::{Duration, Instant};

use woodward_core::Input;
use woodward_git::KnownSecrets;
use woodward_proto::{Built, Site};

use crate::runtime::shell::Shell;

/// An `external` agent may send many events a second, and git is asked for the files to read.
const FRESH_FOR: Duration = Duration::from_secs(5);

/// It blocks. If git cannot list the copied files, the rest is still known.
pub(crate) fn known_secrets(site: &Site) -> KnownSecrets {
    KnownSecrets::of(site).unwrap_or_else(|_| KnownSecrets::learn(&site.checkout, [], []))
}

#[derive(Default)]
pub(crate) struct Redaction(Option<(Instant, KnownSecrets)>);

impl Redaction {
    pub fn apply(&mut self, shell: &Shell, input: Input) -> Input {
        match input {
            Input::ExternalEvent { worker, claim, message_id } => {
                Input::ExternalEvent { worker, claim: self.secrets(shell).redact_all(claim), message_id }
            }
            Input::Built { order, result: Built::HookRejected { base, output } } => Input::Built {
                order,
                result: Built::HookRejected { base, output: self.secrets(shell).redact(&output) },
            },
            Input::Built { order, result: Built::Failed { reason } } => {
                Input::Built { order, result: Built::Failed { reason: self.secrets(shell).redact(&reason) } }
            }
            input => input,
        }
    }

    fn secrets(&mut self, shell: &Shell) -> &KnownSecrets {
        self.0.take_if(|(learnt, _)| learnt.elapsed() > FRESH_FOR);
        &self.0.get_or_insert_with(|| (Instant::now(), known_secrets(&shell.site()))).1
    }
}
