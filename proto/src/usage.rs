//! What agents cost.

use serde::{Deserialize, Serialize};

use crate::is_default;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Usage {
    pub input_tokens: u64,
    /// How many of the input tokens were read from the provider's cache.
    #[serde(skip_serializing_if = "is_default")]
    pub cached_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: f64,
}

impl Usage {
    /// This keeps every sum finite, since JSON cannot hold infinity.
    const MAX_COST_USD: f64 = 1e12;

    pub fn tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }

    /// Returns what this adds to an earlier running total.
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            input_tokens: self.input_tokens.saturating_sub(earlier.input_tokens),
            cached_tokens: self.cached_tokens.saturating_sub(earlier.cached_tokens),
            output_tokens: self.output_tokens.saturating_sub(earlier.output_tokens),
            cost_usd: (self.cost_usd - earlier.cost_usd).max(0.0),
        }
    }

    /// Returns what a budget counts of this, for an agent with this price.
    pub fn priced(self, price: Option<Price>) -> Self {
        price.map_or(self, |price| price.apply(self.sane())).sane()
    }

    /// Returns the usage with its cost in bounds. An agent cannot earn its budget back with a negative cost.
    pub fn sane(self) -> Self {
        Self { cost_usd: if self.cost_usd > 0.0 { self.cost_usd.min(Self::MAX_COST_USD) } else { 0.0 }, ..self }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.cached_tokens = self.cached_tokens.saturating_add(other.cached_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cost_usd += other.sane().cost_usd;
    }
}

/// Dollars for a million tokens, for agents that report only tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input_usd_per_mtok: f64,
    pub cached_input_usd_per_mtok: f64,
    pub output_usd_per_mtok: f64,
}

impl Price {
    /// Makes a price. Cached input costs a tenth of other input, as it does for the current models of Anthropic and
    /// OpenAI.
    pub fn new(input_usd_per_mtok: f64, output_usd_per_mtok: f64) -> Self {
        Self { input_usd_per_mtok, cached_input_usd_per_mtok: input_usd_per_mtok / 10.0, output_usd_per_mtok }
    }

    pub fn is_free(&self) -> bool {
        *self == Self::new(0.0, 0.0)
    }

    /// Fills in the cost where the agent gave none.
    fn apply(&self, usage: Usage) -> Usage {
        if usage.cost_usd > 0.0 {
            return usage;
        }
        let cached = usage.cached_tokens.min(usage.input_tokens);
        let microdollars = (usage.input_tokens - cached) as f64 * self.input_usd_per_mtok
            + cached as f64 * self.cached_input_usd_per_mtok
            + usage.output_tokens as f64 * self.output_usd_per_mtok;
        Usage { cost_usd: microdollars / 1e6, ..usage }
    }
}

/// The part of the budgets that is reserved for one agent. Its worker stops it there, with or without a coordinator.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Share {
    #[serde(rename = "budget_usd")]
    pub usd: Option<f64>,
    #[serde(rename = "budget_tokens")]
    pub tokens: Option<u64>,
}

impl Share {
    /// Sums of cents are not exact in binary.
    pub const ROUNDING: f64 = 1e-9;

    /// Returns whether this much spending has used the share up. An agent that spends nothing needs no share, so even
    /// an empty one lasts until it does.
    pub fn is_used_up(&self, spent: Usage) -> bool {
        self.usd.is_some_and(|usd| spent.cost_usd > 0.0 && spent.cost_usd + Self::ROUNDING >= usd)
            || self.tokens.is_some_and(|tokens| spent.tokens() >= tokens.max(1))
    }

    /// Returns what is left of the share. Tokens count as input, which nearly all of an agent's are.
    pub fn rest(&self, spent: Usage) -> Usage {
        Usage {
            input_tokens: self.tokens.map_or(0, |tokens| tokens.saturating_sub(spent.tokens())),
            cost_usd: self.usd.map_or(0.0, |usd| (usd - spent.cost_usd).max(0.0)),
            ..Usage::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cached_input_is_cheap_and_never_more_than_the_input() {
        let cost = |cached_tokens| {
            let usage = Usage { input_tokens: 1_000_000, cached_tokens, output_tokens: 100_000, cost_usd: 0.0 };
            usage.priced(Some(Price::new(10.0, 20.0))).cost_usd
        };
        assert_eq!([cost(0), cost(500_000), cost(u64::MAX)], [12.0, 7.5, 3.0]);
    }
}
