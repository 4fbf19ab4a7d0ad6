//! Every rule of Woodward, with no I/O, no clock and no randomness.
//!
//! [`State`] is a fold over the log and holds no policy. [`Engine`] holds all of it: an [`Input`] goes in, records come
//! out, and [`Engine::effects`] says what the world should be doing.

mod agenda;
mod budget;
mod checks;
mod commands;
mod conclude;
mod contraband;
mod deleted;
mod denial;
mod effect;
mod engine;
mod forecast;
mod found;
mod gates;
mod graph;
mod hand_off;
mod health;
mod input;
mod intake;
mod issues;
mod left_out;
mod locks;
mod need;
mod notes;
mod outside;
mod packet;
mod placement;
mod pool;
mod progress;
mod protected;
mod pull;
mod questions;
mod queue;
mod reports;
mod review;
mod route;
mod rules;
mod run;
mod schedule;
mod scope;
mod services;
mod shares;
mod signal;
mod state;
mod strategy;
mod strays;
mod survey;
mod team;
mod undone;
mod view;
mod violation;

pub use effect::*;
pub use engine::{Decision, Engine};
pub use input::*;
pub use outside::*;
pub use packet::WorkOrder;
pub use placement::HostOffer;
pub use route::{Actor, Route};
pub use state::State;
