//! Feeds a question: first the indexes, then, if the budget allows, the blocks that it wants, a few at a time.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use spoor_model::Window;
use spoor_paths::Piece;
use spoor_runtime::Problem;

use crate::{
    limits::{Reservation, Turn, compute},
    reading::{BlockId, CONCURRENT_READS, Listed, Place, ShownBlocks, ShownIndex, Source, View, runs},
};

/// A question that is answered from index entries and pieces, which come in no order. It does no I/O.
pub trait Question: Send + 'static {
    /// How to make it smaller.
    const ADVICE: &str = "narrow `from` and `to`, or give an `instance`";

    /// Whether it also needs the entries outside the window, which tell how the sessions in it ended.
    const NEEDS_ENDS: bool = false;

    /// Takes in an entry of a player whom the filter lets through.
    fn note(&mut self, listed: &Listed<'_>);

    /// The blocks to read, once all entries are noted.
    fn wanted(&mut self) -> Vec<BlockId>;

    /// Work besides that of reading the blocks, counted in points.
    fn extra_points(&self) -> u64 {
        0
    }

    /// The most memory that it and its answer take, if the wanted blocks have this many points.
    fn memory_bytes(&self, points: usize) -> usize;

    /// Takes in a piece that the filter lets through. It may be one that only shares a block with a wanted one.
    fn add(&mut self, place: Place<'_>, piece: &Piece) -> Result<(), Overflow>;
}

/// Says how an answer has outgrown its limit, which indexes cannot always foretell.
pub struct Overflow(pub String);

/// Returns the question once it has seen all that it needs, the view that it saw, and the memory for its answer.
pub async fn run<Q: Question>(
    view: View,
    turn: &mut Turn<'_>,
    mut question: Q,
) -> Result<(Q, View, Reservation), Problem> {
    let window = view.window();
    let is_needed = |source: &&Source| Q::NEEDS_ENDS || source.may_overlap(window);
    turn.afford_segments(view.sources().iter().filter(is_needed).filter(|source| source.needs_reading()).count() as u64).await?;
    let view = view.counted_once(window, Some(turn)).await?;
    let sources: Vec<_> = view.sources().iter().filter(is_needed).collect();

    for group in sources.chunks(CONCURRENT_READS) {
        let indexes = view.indexes(group).await?;
        question = compute(move || note(question, &indexes, window)).await?;
    }

    let blocks = Vec::from_iter(BTreeSet::from_iter(question.wanted()));
    let points: u64 = blocks.iter().map(|block| block.points as u64).sum();
    turn.afford_points(points + question.extra_points(), Q::ADVICE).await?;
    let reservation = turn.reserve(question.memory_bytes(points as usize)).await;

    for group in blocks.chunks(CONCURRENT_READS) {
        let runs = runs(group.iter().copied());
        let read = try_join_all(runs.iter().map(|run| view.blocks(run))).await?;
        let added = compute(move || add(question, &read)).await??;
        question = added.map_err(|Overflow(why)| turn.refuse(why, Q::ADVICE))?;
    }
    Ok((question, view, reservation))
}

fn note<Q: Question>(mut question: Q, indexes: &[ShownIndex], window: Window) -> Q {
    let entries = indexes.iter().flat_map(ShownIndex::entries);
    entries
        .filter(|listed| Q::NEEDS_ENDS || window.overlaps(listed.entry.window))
        .for_each(|listed| question.note(&listed));
    question
}

fn add<Q: Question>(mut question: Q, read: &[ShownBlocks]) -> Result<Result<Q, Overflow>, Problem> {
    for blocks in read {
        for pieces in blocks.decode() {
            if let Err(overflow) = pieces?.iter().try_for_each(|piece| question.add(blocks.place(), piece)) {
                return Ok(Err(overflow));
            }
        }
    }
    Ok(Ok(question))
}
