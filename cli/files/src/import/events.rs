//! Turns records into what each player did.

use std::{collections::BTreeMap, sync::Arc};

use spoor_api::events::{Position, Posted, SessionEnd};
use spoor_model::{PlayerId, Surface, Tick};
use spoor_paths::positions::{Clocks, Record};

/// A player's name, as the server takes it.
pub type Name = Arc<str>;

/// A position, or the end of a session.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Step {
    /// An end has the time of the session's last position, and knows it better.
    pub time_ms: i64,
    /// The tick, x and y, or `None` for an end.
    pub place: Option<(Tick, i32, i32)>,
}

impl Step {
    pub fn event(self, name: &str, surface: &Surface) -> Posted {
        let (player_id, time_ms) = (name.to_owned(), Some(self.time_ms));
        let Some((tick, x, y)) = self.place else {
            return Posted::SessionEnd(SessionEnd { player_id, time_ms, ..SessionEnd::default() });
        };
        let (surface, x, y, tick) = (surface.to_string(), x.into(), y.into(), Some(tick.get()));
        Posted::Position(Position { player_id, surface, x, y, tick, time_ms, ..Position::default() })
    }
}

#[derive(Debug)]
struct Player {
    name: Name,
    /// Whether the file has said who this is.
    named: bool,
    /// What the start of their open session said.
    start_ms: Option<u32>,
    clocks: Clocks,
}

/// The players of one file.
#[derive(Debug, Default)]
pub struct Players {
    by_id: BTreeMap<u16, Player>,
    /// Positions whose player has no name in the file.
    pub unnamed: u64,
}

impl Players {
    /// The step that a record amounts to, if any. A session opens with its first position, so an end that comes
    /// before its start, or that belongs to another surface, finds nothing to close.
    pub fn step(&mut self, record: Record<'_>) -> Option<(Name, Step)> {
        match record {
            Record::SessionStart { t_ms, player_id, name } => {
                let new =
                    Player { start_ms: Some(t_ms), clocks: Clocks::starting(t_ms), ..Player::new(player_id, name) };
                if let Some(old) = self.by_id.get_mut(&player_id)
                    && (old.start_ms, &old.name) == (new.start_ms, &new.name)
                {
                    old.clocks.jump();
                    return None;
                }
                self.by_id.insert(player_id, new)?.end(None)
            }
            Record::SessionEnd { t_ms, player_id } => self.by_id.get_mut(&player_id)?.end(Some(t_ms)),
            Record::Position { t_sec, sec, x, y, player_id } => {
                let player = self.by_id.entry(player_id).or_insert_with(|| Player::new(player_id, ""));
                self.unnamed += u64::from(!player.named);
                let (time_ms, tick) = player.clocks.date(t_sec, sec);
                Some((player.name.clone(), Step { time_ms, place: Some((tick, x, y)) }))
            }
        }
    }
}

impl Player {
    fn new(id: u16, name: &str) -> Self {
        let named = !name.is_empty();
        let mut name = if named { name.replace(char::is_control, "\u{fffd}") } else { format!("unknown player {id}") };
        name.truncate(name.floor_char_boundary(PlayerId::MAX_BYTES));
        Self { name: name.into(), named, start_ms: None, clocks: Clocks::default() }
    }

    fn end(&mut self, t_ms: Option<u32>) -> Option<(Name, Step)> {
        self.start_ms = None;
        Some((self.name.clone(), Step { time_ms: self.clocks.end(t_ms)?, place: None }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AT: Record = Record::Position { t_sec: 1_769_526_523, sec: 10, x: 0, y: 0, player_id: 1 };

    fn start(t_ms: u32, name: &str) -> Record<'_> {
        Record::SessionStart { t_ms, player_id: 1, name }
    }

    fn steps<const N: usize>(records: [Record<'_>; N]) -> Vec<(Name, Step)> {
        let mut players = Players::default();
        records.into_iter().filter_map(|record| players.step(record)).collect()
    }

    #[test]
    fn every_player_gets_a_name_that_the_server_takes() {
        let steps = steps([AT, start(0, ""), AT, start(0, "a\tb"), AT]);
        let names: Vec<_> = steps.iter().filter(|(_, step)| step.place.is_some()).map(|(name, _)| &**name).collect();
        assert_eq!(names, ["unknown player 1", "unknown player 1", "a\u{fffd}b"]);
    }

    #[test]
    fn a_repeated_start_is_a_jump_and_another_start_ends_the_session() {
        let steps = steps([start(0, "ada"), AT, AT, start(0, "ada"), AT, start(1, "ada"), AT]);
        let ticks: Vec<_> = steps.iter().map(|(_, step)| step.place.map(|(tick, ..)| tick.get())).collect();
        assert_eq!(ticks, [Some(600), Some(615), Some(615), None, Some(600)]);
    }
}
