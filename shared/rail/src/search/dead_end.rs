//! Tells that every line from an end stops soon, as when it faces water. Such an end is to blame, whatever the other.

use foldhash::HashSet;

use super::{Collisions, overlap::tiles_apart};
use crate::{Geometry, PatchId, RailEnd};

/// An end is not to blame if a line can get this many tiles from it along an axis, or to this many other ends.
const AWAY: u32 = 48;
const MAX_ENDS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    /// Not one piece fits.
    Blocked,
    /// A few do, and lead nowhere.
    ShutIn,
    Open,
}

/// Drives on from each of `roots`, depth first, until it is clear of them or at one of `targets`.
///
/// The error is a patch that is needed and not known.
pub fn exit(
    geometry: &Geometry,
    roots: &[RailEnd],
    targets: &[RailEnd],
    is_laid: impl Fn([RailEnd; 2]) -> bool,
    collisions: &mut Collisions,
) -> Result<Exit, PatchId> {
    let (mut open, mut seen) = (roots.to_vec(), HashSet::default());
    while let Some(from) = open.pop() {
        for piece in geometry.pieces_from(from) {
            let to = piece.end(from);
            if is_laid([from, to]) || !collisions.is_free(piece, from)? || !seen.insert(to) {
                continue;
            }
            if targets.contains(&to) || tiles_apart(roots[0], to) > AWAY || seen.len() > MAX_ENDS {
                return Ok(Exit::Open);
            }
            open.push(to);
        }
    }
    Ok(if seen.is_empty() { Exit::Blocked } else { Exit::ShutIn })
}
