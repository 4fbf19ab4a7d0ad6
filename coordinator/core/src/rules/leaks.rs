//! What a commit must not bring into the repository unseen: secrets, and large files.

use woodward_proto::{Change, Leak, Leaked, Oid, TicketId};

use crate::{engine::Core, state::TicketState};

/// Tells the next agent where the secrets were, and never what they are.
pub(crate) fn leak_feedback(leaks: &[Leak]) -> Option<String> {
    let place = |Leak { path, line, what }: &Leak| match what {
        Leaked::Setting { name: Some(name), file } => format!("{path}:{line} held the value of {name} in {file}"),
        Leaked::Setting { name: None, file } => format!("{path}:{line} held a value from {file}"),
        Leaked::Variable { name } => format!("{path}:{line} held the value of the variable {name}"),
        Leaked::PrivateKey => format!("{path}:{line} held a private key"),
        Leaked::Marker => format!("{path}:{line} still has the marker of a secret"),
    };
    let places: Vec<_> = leaks.iter().map(place).collect();
    let for_tests = match leaks.iter().any(|leak| leak.what == Leaked::PrivateKey) {
        true => {
            " A test can make its key as it runs. A key may be committed only as a file of its own among the tests, which \
             the ticket names; if the work needs that, report BLOCKED_BY."
        }
        false => "",
    };
    (!leaks.is_empty()).then(|| {
        format!(
            "A secret must not be committed: {}. Woodward has put a marker in its place. Remove each marker, and read the \
             secret at run time, or write a made-up value.{for_tests}",
            places.join("; ")
        )
    })
}

/// Gives the files over the limit that no person has approved as they now are.
pub(super) fn large_files(ticket: &TicketState, limit: u64) -> impl Iterator<Item = &Change> {
    let is_approved = |path: &String, blob: &Option<Oid>| ticket.work.approved_files.get(path) == Some(blob);
    ticket.work.changes.iter().filter(move |change| change.outgrows(limit) && !is_approved(&change.path, &change.blob))
}

/// Whether the ticket's work holds a file that must not be pushed before a person has approved it.
pub(crate) fn has_large_file(core: &Core, id: &TicketId) -> bool {
    let is_large = |ticket: &TicketState| large_files(ticket, core.policy().max_file_size).next().is_some();
    core.state().tickets.get(id).is_some_and(|ticket| is_large(ticket))
}
