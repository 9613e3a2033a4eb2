//! Cuts paths at a delayed audience's limit.
//!
//! A view shows no piece that reaches past the limit, since even its index entry tells where the player went and how
//! the session ended. What such a piece has up to the limit is put into a source of its own, as an open session.

use futures_util::future::try_join_all;
use spoor_bus::Detail;
use spoor_model::{Point, Tick, Window};
use spoor_paths::{
    Piece, SessionInfo, leg,
    track::{self, Entry},
};
use spoor_runtime::Problem;

use super::{
    objects::{Blocks, CONCURRENT_READS},
    shown::Shown,
    source::Source,
    view::View,
};
use crate::limits::compute;

impl View {
    /// The earlier parts of the pieces in `sources` that cross the limit. Without a delay there are none.
    pub(super) async fn cut_at_limit(&self, sources: &[Source]) -> Result<Vec<Source>, Problem> {
        let Some(limit_ms) = self.shown.privacy.audience.limit_ms() else { return Ok(Vec::new()) };
        let cut = Cut { shown: self.shown.clone(), limit_ms, latest_start_ms: self.reach.window.to_ms };
        let crossing = Vec::from_iter(sources.iter().filter(|source| cut.crosses(source.segment.window)));
        let mut parts = Vec::new();
        for group in crossing.chunks(CONCURRENT_READS) {
            let work = Vec::from_iter(group.iter().map(|source| self.cut_source(source, &cut)));
            parts.extend(try_join_all(work).await?.into_iter().flatten());
        }
        Ok(parts)
    }

    async fn cut_source(&self, source: &Source, cut: &Cut) -> Result<Vec<Source>, Problem> {
        let index = self.objects.index(source).await?;
        let is_taken = |entry: &Entry| cut.takes(&entry.session, entry.window);
        if self.detail == Detail::Outline {
            let outlines = Vec::from_iter(index.entries().filter(|it| is_taken(it)).map(|it| cut.outline(it)));
            return Ok(Vec::from_iter(like(source, &outlines)?));
        }
        let numbers = Vec::from_iter((0..index.blocks.len()).filter(|n| index.blocks[*n].entries.iter().any(is_taken)));
        let mut parts = Vec::new();
        // Each group is packed again before the next is decoded, which bounds the memory.
        for group in numbers.chunks(CONCURRENT_READS) {
            let reads = Vec::from_iter(group.iter().map(|number| self.objects.blocks(source, *number..number + 1)));
            let (read, cut, source) = (try_join_all(reads).await?, cut.clone(), source.clone());
            parts.extend(compute(move || like(&source, &cut.pieces(&read)?)).await??);
        }
        Ok(parts)
    }
}

#[derive(Clone)]
struct Cut {
    shown: Shown,
    limit_ms: i64,
    /// A session that begins later has no bearing on the view.
    latest_start_ms: i64,
}

impl Cut {
    fn crosses(&self, window: Window) -> bool {
        window.from_ms <= self.limit_ms && self.limit_ms < window.to_ms
    }

    fn takes(&self, session: &SessionInfo, window: Window) -> bool {
        self.crosses(window) && session.start_ms <= self.latest_start_ms && self.shown.sessions()(session)
    }

    fn pieces(&self, read: &[Blocks]) -> Result<Vec<Piece>, Problem> {
        let (past, mut parts) = (Window { to_ms: self.limit_ms, ..Window::ALL }, Vec::new());
        for pieces in read.iter().flat_map(Blocks::decode) {
            for piece in pieces?.into_iter().filter(|piece| self.takes(&piece.session, piece.window())) {
                let legs = piece.legs.iter().filter_map(|points| leg::part(points, past)).collect();
                parts.push(Piece { legs, end: None, ..piece });
            }
        }
        Ok(parts)
    }

    /// An outline is only asked for its times, so no block has to be read for it.
    fn outline(&self, entry: &Entry) -> Piece {
        let leg = |time_ms| vec![Point { time_ms, tick: Tick::default(), x: 0.0, y: 0.0 }];
        let legs = vec![leg(entry.window.from_ms), leg(self.limit_ms)];
        Piece { session: entry.session.clone(), offset: entry.offset, end: None, grid: entry.grid, legs }
    }
}

/// A source at the same place as another, unless there are no pieces.
fn like(source: &Source, pieces: &[Piece]) -> Result<Option<Source>, Problem> {
    if pieces.is_empty() {
        return Ok(None);
    }
    let object = track::encode(&source.segment.instance, &source.segment.surface, pieces);
    let own = Source::in_memory(&object.map_err(Problem::unavailable)?.bytes.into())?;
    Ok(Some(Source { is_reconciled: source.is_reconciled, ..own }))
}
