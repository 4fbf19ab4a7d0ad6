//! Tests that span the kinds of agent.

mod sandbox;
mod streams;
