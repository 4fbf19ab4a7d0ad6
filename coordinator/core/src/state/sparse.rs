//! Structs whose fields start at their default, and stay out of a snapshot while they have it.

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

macro_rules! sparse {
    ($(#[$meta:meta])* struct $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
        pub(crate) struct $name {
            $($(#[$doc])* #[serde(default, skip_serializing_if = "crate::state::sparse::is_default")] pub $field: $type,)*
        }
    };
}
pub(super) use sparse;
