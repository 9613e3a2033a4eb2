//! Carries out a round's edits of its sheets: erasures first, then the new chunks, and then retention.

use std::{io, sync::LazyLock};

use metrics::counter;
use spoor_runtime::Pool;
use spoor_store::{
    State,
    terrain::{Atlases, EditError, Edited, Editor, Sheet, SheetId, Target, Worker},
};

use super::round::{Edits, Round};
use crate::instruments::TERRAIN_WRITTEN;

/// Drawing takes one core at most, and gives way, so that a flood of chunks leaves the machine to positions.
static THREAD: LazyLock<Pool> = LazyLock::new(|| Pool::background("terrain-draw", 1));

struct Drawing;

impl Worker for Drawing {
    async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
        THREAD.run(work).await.map_err(io::Error::other)
    }
}

/// Puts the round's edits in its atlas, once their packs are in the store.
///
/// A damaged sheet is left as it is. Drawing over it would hide the damage from `verify`, and the next backup would
/// then replace the sound copy. Its erasures wait for its repair.
pub async fn redraw(round: &mut Round<'_>, atlases: &Atlases) -> io::Result<()> {
    for (place, edits) in std::mem::take(&mut round.edits) {
        let (count, behind) = (edits.chunks.len() as u64, edits.behind);
        match edit(round, atlases, place.clone(), edits).await {
            Ok(Edited { sheet, refused, damaged, written_bytes, .. }) => {
                counter!(TERRAIN_WRITTEN).increment(written_bytes);
                round.tally.over_limit += refused;
                round.tally.damaged += damaged;
                round.tally.folded += count - refused - damaged;
                match sheet {
                    Some(sheet) => round.atlas.put(sheet),
                    None => round.atlas.sheets.retain(|sheet| sheet.place != place),
                }
            }
            Err(EditError::Store(error)) if error.is_damage() => {
                tracing::error!(%error, chunks = count, "dropping chunks and delaying erasures whose terrain is damaged");
                round.tally.damaged += count;
                if let Some(sheet) = round.atlas.sheet(&place).cloned() {
                    round.atlas.put(Sheet { behind, ..Sheet::clone(&sheet) });
                }
            }
            Err(error) => return Err(io::Error::other(error)),
        }
    }
    Ok(())
}

async fn edit(round: &Round<'_>, atlases: &Atlases, place: SheetId, edits: Edits) -> Result<Edited, EditError> {
    let (before, target) = (round.atlas.sheet(&place).cloned(), Target::Store(round.atlas.number()));
    let mut editor = Editor::open(atlases, &Drawing, before, (target, rand::random())).await?;
    editor.erase(&edits.erased).await?;
    editor.add(edits.chunks).await?;
    editor.fold(round.fold_due_ms, round.keep_from_ms).await?;
    editor.finish(place).await
}
