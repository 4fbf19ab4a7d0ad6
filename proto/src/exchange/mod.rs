//! Requests for documents and their results, in the shape that other programs exchange them. The JSON Schemas in
//! `schemas/` are made from these types.

mod input;
mod output;

pub use input::*;
pub use output::*;
