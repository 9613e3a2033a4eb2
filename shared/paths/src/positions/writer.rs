//! Writes pieces as a `.positions` object, and joins such objects into one file.
//!
//! An object holds its pieces one after another: a start, the positions, and an end if the session ended. Each object
//! must be a valid file, so a session's later pieces repeat its start and their boundary. Joining takes those out.

use foldhash::HashMap;
use spoor_model::Kind;

use crate::Piece;

use super::{Record, RecordError, decode};

/// Clusterio's reader keeps one 16-bit id per name for a whole file, and ids start at 1.
pub const MAX_NAMES: usize = u16::MAX as usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a .positions file holds at most 65,535 player names")]
pub struct TooManyNames;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum JoinError {
    #[error(transparent)]
    Record(#[from] RecordError),
    /// The object is sound, but was not written by [`encode_pieces`].
    #[error("a record comes before its session's start")]
    NoStart,
    #[error(transparent)]
    TooManyNames(#[from] TooManyNames),
}

#[derive(Debug, Default)]
pub(super) struct Ids(HashMap<Box<str>, u16>);

impl Ids {
    pub(super) fn of(&mut self, name: &str) -> Result<u16, TooManyNames> {
        if let Some(id) = self.0.get(name) {
            return Ok(*id);
        }
        let id = u16::try_from(self.0.len() + 1).map_err(|_| TooManyNames)?;
        self.0.insert(name.into(), id);
        Ok(id)
    }
}

/// The object for some pieces. Cameras are left out, since the format cannot mark them.
pub fn encode_pieces(pieces: &[Piece]) -> Result<Vec<u8>, TooManyNames> {
    let (mut out, mut ids) = (Vec::new(), Ids::default());
    for piece in pieces.iter().filter(|piece| piece.session.kind == Kind::Player) {
        let name = piece.session.player.as_str();
        let player_id = ids.of(name)?;
        Record::SessionStart { t_ms: piece.session.start_ms as u32, player_id, name }.write(&mut out);
        piece.points().for_each(|point| Record::position(point, player_id).write(&mut out));
        if let Some(end) = piece.end {
            Record::SessionEnd { t_ms: end.time_ms as u32, player_id }.write(&mut out);
        }
    }
    Ok(out)
}

/// Joins objects, given in the order in which they were written, into one file of the stored points.
#[derive(Debug, Default)]
pub struct Joiner {
    ids: Ids,
    /// How many pieces without an end wait to be continued, by their start time and last position.
    unfinished: HashMap<(u32, Record<'static>), usize>,
}

impl Joiner {
    /// Appends the next object's share of the file to `out`.
    pub fn append(&mut self, object: &[u8], out: &mut Vec<u8>) -> Result<(), JoinError> {
        let mut records = decode(object).peekable();
        while let Some(start) = records.next() {
            let Record::SessionStart { t_ms, name, .. } = start? else { return Err(JoinError::NoStart) };
            let player_id = self.ids.of(name)?;
            let mut next_position = || match records.next_if(|next| matches!(next, Ok(Record::Position { .. }))) {
                Some(Ok(Record::Position { t_sec, sec, x, y, .. })) => {
                    Some(Record::Position { t_sec, sec, x, y, player_id })
                }
                _ => None,
            };

            let mut last = next_position();
            if !last.is_some_and(|first| self.continues((t_ms, first))) {
                Record::SessionStart { t_ms, player_id, name }.write(out);
                last.iter().for_each(|first| first.write(out));
            }
            while let Some(position) = next_position() {
                position.write(out);
                last = Some(position);
            }
            if let Some(end) = records.next_if(|next| matches!(next, Ok(Record::SessionEnd { .. }))) {
                end?.renumbered(player_id).write(out);
            } else if let Some(last) = last {
                *self.unfinished.entry((t_ms, last)).or_default() += 1;
            }
        }
        Ok(())
    }

    fn continues(&mut self, boundary: (u32, Record<'static>)) -> bool {
        let Some(waiting) = self.unfinished.remove(&boundary) else { return false };
        if waiting > 1 {
            self.unfinished.insert(boundary, waiting - 1);
        }
        true
    }
}
