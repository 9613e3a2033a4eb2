//! The columns that only an action has. In any other row, their names mean nothing.

use super::field::plain;

/// An action's `type`.
pub const TYPE: &str = "action";

/// The columns of its `area`, in their order.
pub const EDGES: [&str; 4] = ["left", "top", "right", "bottom"];

/// The key or edge that a column holds.
pub fn column_named(name: &str) -> Option<&'static str> {
    let name = plain(name);
    ["action", "target", "owner", "count", "remote"].into_iter().chain(EDGES).find(|key| *key == name)
}

/// Whether a column holds free text, whose spaces count.
pub fn is_name_column(name: &str) -> bool {
    matches!(column_named(name), Some("target" | "owner"))
}
