//! A part of a message between members of a cluster, which may be of different versions.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned, ser::Error};
use serde_json::Value;
use woodward_proto::Json;

/// A part, or the reason why it cannot be read. The rest of the message is read all the same.
pub(crate) struct Lenient<T>(pub Result<T, String>);

impl<T> From<T> for Lenient<T> {
    fn from(part: T) -> Self {
        Self(Ok(part))
    }
}

impl<T: Json> Json for Lenient<T> {}

impl<T: Serialize> Serialize for Lenient<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.as_ref().map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Lenient<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(serde_json::from_value(Value::deserialize(deserializer)?).map_err(|cause| cause.to_string())))
    }
}
