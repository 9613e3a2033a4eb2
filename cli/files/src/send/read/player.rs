//! Tells a player's name from their number, in a row that has both.

use super::field::plain;

/// Whether a column or key that is no field holds the name that goes with a player's id.
pub fn is_name_column(name: &str) -> bool {
    matches!(plain(name).as_str(), "name" | "nick" | "nickname" | "displayname")
}

/// Whether `text`, in a player's column, is only an id. The API's own `playerId` usually holds the name.
pub fn is_id(column: &str, text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit()) || (column != "playerId" && plain(column).ends_with("id"))
}
