//! Reads and writes a snapshot. A start waits for this code, so it is compiled with the core's optimisation.

use woodward_proto::Json;

use super::State;

impl Json for State {
    fn from_json(json: &[u8]) -> serde_json::Result<Self> {
        serde_json::from_slice(json)
    }

    fn write_json(&self, out: &mut Vec<u8>) -> serde_json::Result<()> {
        serde_json::to_writer(out, self)
    }
}
