//! End-to-end tests of the real binary, with real git, processes and nats-server. They are one program because linking
//! is slow. Run some of them with `scripts/test --test e2e FILTER`.

mod support;

mod bad_input;
mod decisions;
mod demo;
mod external;
mod gates;
mod reading;
mod real_backlogs;
mod resume;
mod scheduling;
mod truth;
