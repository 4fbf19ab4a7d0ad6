//! Trackers' parents and children, as dependencies: a parent waits for its children, and a child for whatever blocks
//! its parent.

use std::collections::{HashMap, HashSet};

use crate::{
    draft::{Draft, Form},
    field::Field,
    limits::{MAX_INHERITED, MAX_NESTING},
    reader::Reader,
};

pub(super) struct Member {
    pub draft: Draft,
    pub line: usize,
    pub parent: Option<String>,
    /// Another name that its children may know it by, such as Jira's numeric id.
    pub alias: Option<String>,
}

impl Member {
    pub fn new(line: usize) -> Self {
        Self { draft: Draft::new(line), line, parent: None, alias: None }
    }
}

/// Links the issues of one file and hands them to the reader.
pub(super) fn finish(mut members: Vec<Member>, reader: &mut Reader) {
    if members.iter().any(|member| member.parent.is_some()) {
        for (at, dependency) in links(&mut members, reader) {
            let line = members[at].line;
            members[at].draft.put(Field::DependsOn, &dependency, Form::Item, line);
        }
    }
    members.into_iter().for_each(|member| member.draft.finish(reader));
}

/// Each new dependency, with the position of the member that gets it.
fn links(members: &mut [Member], reader: &mut Reader) -> Vec<(usize, String)> {
    let ids: Vec<String> = members.iter().map(|member| member.draft.first(Field::Id).unwrap_or("").into()).collect();
    let aliases = members.iter().zip(0..).filter_map(|(member, at)| Some((member.alias.clone()?, at)));
    let positions: HashMap<String, usize> = aliases.chain(ids.iter().cloned().zip(0..)).collect();
    let parents: Vec<Option<usize>> =
        members.iter().map(|member| positions.get(member.parent.as_ref()?).copied()).collect();
    let ancestors = |at: usize| std::iter::successors(parents[at], |&parent| parents[parent]).take(MAX_NESTING + 1);
    let own: Vec<Vec<String>> = members.iter().map(|member| member.draft.dependencies()).collect();
    // A parent that is said to wait for its own child must not pass that on to the child's siblings.
    let outside: Vec<Vec<&String>> = (0..ids.len())
        .map(|at| {
            let is_descendant = |id: &String| positions.get(id).is_some_and(|&id| ancestors(id).any(|up| up == at));
            own[at].iter().filter(|id| !is_descendant(id)).collect()
        })
        .collect();
    let mut links = Vec::new();
    for (at, member) in members.iter_mut().enumerate().filter(|(_, member)| !member.draft.is_shelved()) {
        let Some(parent) = parents[at] else { continue };
        let inherited: usize = ancestors(at).map(|up| outside[up].len()).sum();
        let fault = if ancestors(at).count() > MAX_NESTING {
            format!("the parents of this issue form a circle, or are nested more than {MAX_NESTING} deep")
        } else if links.len() + inherited > MAX_INHERITED {
            format!("issues take over more than {MAX_INHERITED} dependencies from their parents")
        } else {
            let own: HashSet<&String> = own[at].iter().collect();
            if !own.contains(&ids[parent]) && !ids[at].is_empty() {
                links.push((parent, ids[at].clone()));
            }
            links.extend(ancestors(at).flat_map(|up| &outside[up]).map(|id| (at, id.to_string())));
            continue;
        };
        reader.error(member.line, fault, "give it another parent, or none");
        member.draft.mark_faulty();
    }
    links
}
