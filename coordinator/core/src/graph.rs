//! Walks the graph of dependencies.

use std::collections::HashMap;

use woodward_proto::TicketId;

/// Gives the seeds and all that they lead to, each after what it leads to; or a cycle. The graph is never built, since
/// a walk from a few new tickets must not cost as much as the whole backlog.
pub(crate) fn dependencies_first<'a, Next: Iterator<Item = &'a TicketId>>(
    seeds: impl IntoIterator<Item = &'a TicketId>,
    next: impl Fn(&'a TicketId) -> Next,
) -> Result<Vec<&'a TicketId>, Vec<&'a TicketId>> {
    let mut is_finished = HashMap::new();
    let mut order = Vec::new();
    for seed in seeds {
        if is_finished.contains_key(seed) {
            continue;
        }
        is_finished.insert(seed, false);
        let mut path = vec![(seed, next(seed))];
        while let Some((id, rest)) = path.last_mut() {
            let Some(found) = rest.next() else {
                is_finished.insert(*id, true);
                order.push(*id);
                path.pop();
                continue;
            };
            match is_finished.get(found) {
                Some(true) => {}
                Some(false) => return Err(path.iter().map(|(id, _)| *id).skip_while(|id| *id != found).collect()),
                None => {
                    is_finished.insert(found, false);
                    path.push((found, next(found)));
                }
            }
        }
    }
    Ok(order)
}
