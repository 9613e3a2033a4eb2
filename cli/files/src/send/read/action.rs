//! The columns that only an action has. In any other row, their names mean nothing.

use super::field::plain;

/// The columns of its `area`, in their order.
pub const EDGES: [&str; 4] = ["left", "top", "right", "bottom"];

/// The key or edge that a column holds.
pub fn column_named(name: &str) -> Option<&'static str> {
    let name = plain(name);
    ["action", "target", "owner", "count", "remote"].into_iter().chain(EDGES).find(|key| *key == name)
}

/// Whether these columns or keys are an action's. By itself, `action` may as well describe a position.
pub fn is_implied_by<'a>(names: impl Iterator<Item = &'a str>) -> bool {
    let keys = Vec::from_iter(names.filter_map(column_named));
    keys.contains(&"action") && ["target", "owner", "count"].iter().any(|key| keys.contains(key))
}

/// Whether a column holds free text, whose spaces count.
pub fn is_name_column(name: &str) -> bool {
    matches!(column_named(name), Some("target" | "owner"))
}
