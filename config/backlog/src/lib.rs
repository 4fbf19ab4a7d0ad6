//! Backlog readers: text in, tickets and problems out.
//!
//! A reader in `format` finds tickets and their fields, and `draft` gives the fields one meaning for all formats. Only
//! `files`, `planning` and `identity` touch the disk. Whatever is left out or guessed at gets a problem, so that nothing is lost in silence.

mod decode;
mod draft;
mod field;
mod files;
mod format;
mod graph;
mod identity;
pub mod limits;
mod mention;
mod naming;
mod plan;
mod planning;
mod reader;
#[cfg(test)]
mod schema;
mod validate;
mod value;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    path::{Path, PathBuf},
};

use woodward_proto::{Problem, Provenance, Role, Ticket, TicketId};

pub use files::read_paths;
pub use identity::Landed;
pub use plan::Plan;

/// A ticket, and where it begins.
#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub ticket: Ticket,
    pub file: String,
    pub line: usize,
    pub provenance: Provenance,
}

impl Entry {
    pub fn new(ticket: Ticket, file: String, line: usize) -> Self {
        Self { provenance: Provenance::of(&ticket), ticket, file, line }
    }
}

/// The tickets that could be read, in the order of their files, and everything that is wrong with them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Backlog {
    pub entries: Vec<Entry>,
    pub problems: Vec<Problem>,
    /// The id of every `AgentInput`, unreadable ones too: their senders wait for an answer.
    pub requests: Vec<String>,
    /// What the files of the tickets are named from.
    root: PathBuf,
    /// The tickets that an error affects. After `validate`, their dependents too.
    affected: HashSet<TicketId>,
    /// The tickets that were left out as cancelled or deferred.
    shelved: HashSet<TicketId>,
    /// The line that names a dependency, by the ticket's id and line and the dependency's id.
    dependency_lines: HashMap<(TicketId, usize, TicketId), usize>,
}

/// What the readers need to know of the project.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    /// The roles that the user defined, besides the built-in ones.
    pub own_roles: &'a BTreeSet<Role>,
    /// The repository's root. Files and absolute paths under it are named relative to it.
    pub root: &'a Path,
}

/// Reads one backlog. Its content decides the format, with the ending of `name` as a clue.
pub fn read_text(name: &str, bytes: &[u8], context: &Context) -> Backlog {
    let mut reader = reader::Reader::new(context);
    let around = format::gsd::Surroundings { path: name.to_owned(), ..Default::default() };
    reader.read(name, bytes, reader::Origin::Named, &around);
    reader.finish()
}

/// The tickets that one file holds, to learn whether one has been deleted from it.
#[derive(Debug, Default)]
pub struct Contents {
    /// Each ticket's list and id.
    tickets: HashSet<(Option<String>, TicketId)>,
    /// The file is one ticket, whose id may depend on the files around it.
    is_plan: bool,
    has_errors: bool,
}

impl Contents {
    pub fn read(name: &str, bytes: &[u8], context: &Context) -> Self {
        let mut reader = reader::Reader::new(context);
        reader.may_be_empty = true;
        let around = format::gsd::Surroundings { path: name.to_owned(), ..Default::default() };
        reader.read(name, bytes, reader::Origin::Named, &around);
        let is_plan = !reader.plans.is_empty();
        let backlog = reader.finish();
        let has_errors = backlog.has_errors();
        let tickets = backlog.entries.into_iter().map(|entry| (entry.provenance.list, entry.ticket.id)).collect();
        Self { tickets, is_plan, has_errors }
    }

    /// None if an error in the file may hide the ticket.
    pub fn holds(&self, ticket: &Provenance) -> Option<bool> {
        let is_found = self.is_plan || self.tickets.contains(&(ticket.list.clone(), ticket.written_id.clone()));
        (is_found || !self.has_errors).then_some(is_found)
    }
}

impl Backlog {
    /// For a backlog that was read from a copy of this repository's files.
    pub fn at_home_in(self, root: &Path) -> Self {
        Self { root: root.to_owned(), ..self }
    }

    pub fn has_errors(&self) -> bool {
        self.problems.iter().any(Problem::is_error)
    }

    /// The tickets that have no error and wait for none that has. Call [`Backlog::validate`] first.
    pub fn unaffected(&self) -> Vec<&Entry> {
        self.entries.iter().filter(|entry| !self.affected.contains(&entry.ticket.id)).collect()
    }

    /// Adds a problem. Past the limit, one error stands for all the rest.
    fn report(&mut self, problem: Problem) {
        if self.problems.len() < limits::MAX_PROBLEMS {
            self.problems.push(problem);
        } else if self.problems.len() == limits::MAX_PROBLEMS {
            let message = format!("more than {} problems; the rest are not listed", limits::MAX_PROBLEMS);
            self.problems.push(Problem::error(problem.file, problem.line, message).with_hint("mend these first"));
        }
    }
}

/// A backlog of tickets that come from no file, such as those of the log.
impl From<Vec<Entry>> for Backlog {
    fn from(entries: Vec<Entry>) -> Self {
        Self { entries, ..Self::default() }
    }
}
