//! Refusals that no attempt answers for: a wrong token, an ended worker, an unreadable ticket. There is nobody to
//! stop, so their rate is limited instead.

use woodward_proto::Timestamp;

const MAX_PER_MINUTE: u32 = 1_000;

#[derive(Debug, Default)]
pub(crate) struct Strays {
    minute: i64,
    count: u32,
}

impl Strays {
    /// Counts a refusal, and gives what to log of it, if anything.
    pub fn admit(&mut self, now: Timestamp, reason: &str) -> Option<String> {
        let minute = now.as_second() / 60;
        if minute != self.minute {
            *self = Self { minute, count: 0 };
        }
        self.count = self.count.saturating_add(1);
        match self.count {
            ..MAX_PER_MINUTE => Some(reason.to_owned()),
            MAX_PER_MINUTE => Some(format!(
                "{reason}; that makes {MAX_PER_MINUTE} refused messages in this minute, and the rest are not logged"
            )),
            _ => None,
        }
    }
}
