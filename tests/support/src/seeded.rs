//! The settings of the property tests.

use proptest::test_runner::{Config, RngSeed};

/// Every run tries the same cases. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` widen the search.
pub fn seeded() -> Config {
    let config = Config::default();
    let rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    Config { rng_seed, failure_persistence: None, ..config }
}
