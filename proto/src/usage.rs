//! What agents cost.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: f64,
}

impl Usage {
    /// Keeps every sum finite, since JSON cannot hold infinity.
    const MAX_COST_USD: f64 = 1e12;

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// What this adds to an earlier running total.
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_sub(earlier.input_tokens),
            output_tokens: self.output_tokens.saturating_sub(earlier.output_tokens),
            cost_usd: (self.cost_usd - earlier.cost_usd).max(0.0),
        }
    }

    /// An agent cannot earn its budget back with a negative cost.
    pub fn sane(self) -> Self {
        Self { cost_usd: if self.cost_usd > 0.0 { self.cost_usd.min(Self::MAX_COST_USD) } else { 0.0 }, ..self }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cost_usd += other.sane().cost_usd;
    }
}

/// Dollars for a million tokens, for agents that report only tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input_usd_per_mtok: f64,
    pub output_usd_per_mtok: f64,
}

impl Price {
    /// Fills in the cost where the agent gave none.
    pub fn apply(&self, usage: Usage) -> Usage {
        if usage.cost_usd > 0.0 {
            return usage;
        }
        let microdollars =
            usage.input_tokens as f64 * self.input_usd_per_mtok + usage.output_tokens as f64 * self.output_usd_per_mtok;
        Usage { cost_usd: microdollars / 1e6, ..usage }
    }
}
