//! The columns that only a tag has. In any other row, their names mean nothing.

use super::field::plain;

/// The key that a column holds.
pub fn column_named(name: &str) -> Option<&'static str> {
    let name = plain(name);
    ["tagId", "text", "icon", "removed", "all"].into_iter().find(|key| key.eq_ignore_ascii_case(&name))
}

/// Whether these columns or keys are a tag's. By itself, `tagId` may as well name a tracker that gives positions.
pub fn is_implied_by<'a>(names: impl Iterator<Item = &'a str>) -> bool {
    let keys = Vec::from_iter(names.filter_map(column_named));
    keys.contains(&"tagId") && ["text", "icon", "removed"].iter().any(|key| keys.contains(key))
}
