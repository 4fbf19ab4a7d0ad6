//! What `doctor` found.

use super::text::{self, Tone};

pub enum Diagnosis {
    Fine(String),
    /// A run would start, but may not do what the user hopes.
    Doubtful {
        cause: String,
        remedy: String,
    },
    Failed {
        cause: String,
        remedy: String,
    },
}

impl Diagnosis {
    pub fn doubtful(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Doubtful { cause: cause.into(), remedy: remedy.into() }
    }

    pub fn failed(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::Failed { cause: cause.into(), remedy: remedy.into() }
    }
}

pub fn finding(topic: &str, finding: &Diagnosis) -> String {
    let (mark, what, remedy) = match finding {
        Diagnosis::Fine(what) => (Tone::Good.paint("ok  "), what, None),
        Diagnosis::Doubtful { cause, remedy } => (Tone::Warning.paint("warn"), cause, Some(remedy)),
        Diagnosis::Failed { cause, remedy } => (Tone::Bad.paint("FAIL"), cause, Some(remedy)),
    };
    let remedy = remedy.map(|remedy| format!("{:17}{} {}\n", "", Tone::Active.paint("remedy:"), text::line(remedy)));
    format!("{mark}  {topic:9}  {}{}", text::block(what, 17).trim_start(), remedy.unwrap_or_default())
}
