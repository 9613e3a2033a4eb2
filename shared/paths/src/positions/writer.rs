//! Writes pieces as a `.positions` object.
//!
//! An object holds its pieces one after another: a start, the positions, and an end if the session ended. Each object
//! must be a valid file, so a session's later pieces repeat its start and their boundary.

use foldhash::HashMap;
use spoor_model::Kind;

use crate::Piece;

use super::Record;

/// Clusterio's reader keeps one 16-bit id per name for a whole file, and ids start at 1.
pub const MAX_NAMES: usize = u16::MAX as usize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a .positions file holds at most 65,535 player names")]
pub struct TooManyNames;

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
