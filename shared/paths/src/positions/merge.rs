//! Merges `.positions` objects into one that is laid out as they are: piece after piece, each with its start.

use super::{Record, RecordError, TooManyNames, decode, writer::Ids};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum MergeError {
    #[error(transparent)]
    Record(#[from] RecordError),
    #[error(transparent)]
    TooManyNames(#[from] TooManyNames),
}

/// The objects' records in order, renumbered, without the positions before the Unix second `keep_from_s`.
/// A piece that loses all of its positions is left out, and so is one whose name is not to `keep`.
pub fn merge<'a>(
    objects: impl IntoIterator<Item = &'a [u8]>,
    keep_from_s: u32,
    keep: impl Fn(&str) -> bool,
) -> Result<Vec<u8>, MergeError> {
    let (mut out, mut ids) = (Vec::new(), Ids::default());
    // The current piece's start until it is written, and its id from then on.
    let (mut start, mut id) = (None, None);
    for record in objects.into_iter().flat_map(decode) {
        match record? {
            Record::SessionStart { t_ms, name, .. } => (start, id) = (Some((t_ms, name)).filter(|_| keep(name)), None),
            Record::Position { t_sec, .. } if t_sec < keep_from_s => {}
            position @ Record::Position { .. } => {
                if let Some((t_ms, name)) = start.take() {
                    let player_id = *id.insert(ids.of(name)?);
                    Record::SessionStart { t_ms, player_id, name }.write(&mut out);
                }
                id.iter().for_each(|id| position.renumbered(*id).write(&mut out));
            }
            end @ Record::SessionEnd { .. } => id.iter().for_each(|id| end.renumbered(*id).write(&mut out)),
        }
    }
    Ok(out)
}
