//! Reads and writes whole messages.
//!
//! Serde's code is generic, so every crate that calls `serde_json` on a type compiles its own reader of that type and
//! of all that the type holds. A plain function is compiled once, and with the optimisation of the crate that owns it.

use serde::{Serialize, de::DeserializeOwned};

use crate::{Assignment, Outcome, Packet, Record, Refusal, Reply, Request};

/// A value that travels or is stored as JSON. A small type keeps the provided methods, and a large one repeats them,
/// which makes them plain functions of its own crate.
pub trait Json: Serialize + DeserializeOwned {
    fn from_json(json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json)
    }

    /// Adds the value's JSON to `out`.
    fn write_json(&self, out: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(out, self)
    }

    fn to_json(&self) -> serde_json::Result<Vec<u8>> {
        let mut json = Vec::with_capacity(128);
        self.write_json(&mut json).map(|()| json)
    }
}

macro_rules! compile_here {
    ($($large:ty),*) => {$(
        impl Json for $large {
            fn from_json(json: &[u8]) -> serde_json::Result<Self> {
                serde_json::from_slice(json)
            }

            fn write_json(&self, out: &mut Vec<u8>) -> serde_json::Result<()> {
                serde_json::to_writer(out, self)
            }
        }
    )*};
}

compile_here!(Assignment, Outcome, Packet, Record, Vec<Record>, Reply, Request);

impl Json for () {}
impl Json for u32 {}
impl Json for String {}
impl<T: Json, E: Json> Json for Result<T, E> {}
impl Json for Refusal {}
