//! Tells early that a file has too many tickets. The outline tells it only after it has weighed every heading.

use super::{
    heading::{Heading, Likeness},
    line::{BOLD_LEVEL, LineKind, MarkdownLine},
};
use crate::limits::MAX_TICKETS;

/// The headings that look like tickets, by level.
#[derive(Default)]
pub(super) struct HeadingCounts([usize; BOLD_LEVEL as usize + 1]);

impl HeadingCounts {
    /// Counts the line, and says whether the file is now past the limit.
    pub fn overflows(&mut self, line: &MarkdownLine) -> bool {
        let LineKind::Heading(level) = line.kind else { return false };
        let level = usize::from(level);
        self.0[level] += usize::from(Heading::parse(line.words()).likeness >= Likeness::Likely);
        // Under several others they may be parts of tickets. One other is a title, or a ticket that is too large.
        self.0[level] > MAX_TICKETS && self.0[..level].iter().sum::<usize>() <= 1
    }
}
