//! Factorio's output, in which only the messages of Clusterio's minimap plugin count.

use spoor_model::EventType;

use super::found::{Emit, Found};
use crate::send::read::text::Text;

/// What a message starts with. It follows a form feed, which is white space and so is trimmed.
const PREFIX: &str = "$ipc:";

/// Whether a trimmed line shows that the input is the game's output.
pub fn begins(line: &str) -> bool {
    let is_logged = line.split_once(' ').is_some_and(|(uptime, rest)| {
        uptime.parse::<f64>().is_ok() && (rest.starts_with("Info ") || rest.contains("; Factorio "))
    });
    is_logged || line.starts_with(PREFIX)
}

pub fn read(text: &mut Text, emit: Emit) {
    while let Some((line, row)) = text.line() {
        if let Some(record) = row.map(message).transpose() {
            emit(line, record);
        }
    }
}

/// Only the start of a line counts, so that nobody can move a player by typing in the chat.
fn message(line: &str) -> Option<Found<'_>> {
    match line.trim().strip_prefix(PREFIX)?.split_once("?j")? {
        ("minimap:player_position", json) => Some(Found::Object(json, Some(EventType::Position))),
        ("minimap:player_session_end", json) => Some(Found::Object(json, Some(EventType::SessionEnd))),
        _ => None,
    }
}
