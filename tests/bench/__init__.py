"""The benchmark. `scripts/bench` runs it, and docs/performance.md holds its figures."""
