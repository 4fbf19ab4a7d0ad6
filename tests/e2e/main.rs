//! End-to-end tests of the real binary, with real git, processes and nats-server. They are one program because linking
//! is slow. Run some of them with `scripts/test --test e2e FILTER`.

mod support;

mod architecture;
mod bad_input;
mod busy_user;
mod campaign;
mod cluster;
mod crashes;
mod damage;
mod dashboard;
mod decisions;
mod deleted;
mod demo;
mod document;
mod dropped_work;
mod encodings;
mod external;
mod fresh_clone;
mod gates;
mod governance;
mod history;
mod limits;
mod money;
mod new_work;
mod old_stores;
mod own_workflow;
mod plan;
mod processes;
mod protected;
mod reading;
mod real_agents;
mod real_backlogs;
mod release;
mod repositories;
mod resume;
mod reviews;
mod rules;
mod sandbox;
mod scheduling;
mod schemas;
mod telemetry;
mod truth;
mod unattended;
mod undone;
mod worktrees;
