//! Goes through the records of one place after another, in order of time.
//!
//! Objects overlap in time, and a record's copies may lie in any of them. So a place is read in slices of time, each
//! cut short as soon as it holds enough. That bounds the memory, however the records are spread over objects.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::try_join_all;
use spoor_datasets::{Block, DatasetRecord, Index, MAX_REDATING_MS};
use spoor_model::Window;
use spoor_runtime::Problem;
use spoor_store::StoreError;

use super::{Holder, Part, PlaceParts, RecordView, sieve::Sieve};
use crate::{
    limits::{Turn, compute},
    reading::{
        objects::CONCURRENT_READS,
        problems::{bad_tail, store_problem},
        source::Place,
    },
};

/// About how many records a slice holds.
const SLICE_RECORDS: usize = 32_768;

const ADVICE: &str = "narrow `from` and `to`, or give an `instance` or a `player`";

/// What a scan feeds. It works on another thread.
pub(super) trait Sink: Send + 'static {
    /// The time that it still wants. It may only shrink.
    fn window(&self) -> Window {
        Window::ALL
    }

    /// How many records it would like at a time.
    fn appetite(&self) -> usize {
        SLICE_RECORDS
    }

    /// Takes a place's next records, in order. Those of one millisecond come together.
    fn add(&mut self, place: Place<'_>, records: Vec<DatasetRecord>);
}

struct Folding<S, F>(S, F);

impl<S: Send + 'static, F: FnMut(&mut S, Place<'_>, &DatasetRecord) + Send + 'static> Sink for Folding<S, F> {
    fn add(&mut self, place: Place<'_>, records: Vec<DatasetRecord>) {
        records.iter().for_each(|record| self.1(&mut self.0, place, record));
    }
}

/// A block that may hold what is asked for.
#[derive(Clone)]
struct Candidate {
    /// Its part's number among those of its place, and its own among the part's blocks. They sort by acceptance.
    order: (usize, usize),
    part: Part,
    index: Arc<Index>,
}

/// The records of a stretch of time that have been read so far, with their neighbours on either side.
struct Slice {
    window: Window,
    records: Vec<((usize, usize), DatasetRecord)>,
    enough: usize,
    cut_at: usize,
}

impl RecordView {
    /// Passes every record to `add`, on another thread. Places come in any order, and each one's records in order.
    /// Without a turn, the caller must have one of its own.
    pub async fn fold<S: Send + 'static>(
        &self,
        turn: Option<&mut Turn<'_>>,
        state: S,
        add: impl FnMut(&mut S, Place<'_>, &DatasetRecord) + Send + 'static,
    ) -> Result<S, Problem> {
        Ok(self.scan(turn, Folding(state, add)).await?.0)
    }

    pub(super) async fn scan<S: Sink>(&self, turn: Option<&mut Turn<'_>>, sink: S) -> Result<S, Problem> {
        self.scan_of(Vec::from_iter(&self.places), turn, sink).await
    }

    pub(super) async fn scan_of<S: Sink>(
        &self,
        mut places: Vec<&PlaceParts>,
        mut turn: Option<&mut Turn<'_>>,
        mut sink: S,
    ) -> Result<S, Problem> {
        let wanted = |sink: &S| self.view.window().intersection(sink.window());
        // The earliest first, so that a page soon knows where it ends.
        places.sort_by_cached_key(|place| place.parts.iter().map(|part| part.window.from_ms).min());
        let (mut segments, mut records) = (0, 0);
        for group in places.chunks(CONCURRENT_READS) {
            let Some(reach) = wanted(&sink).map(with_neighbours) else { break };
            segments += group.iter().flat_map(|place| &place.parts).filter(|it| it.window.overlaps(reach)).count();
            if let Some(turn) = turn.as_deref_mut() {
                turn.afford_segments(segments as u64).await?;
            }
            for (place, candidates) in group.iter().zip(self.candidates(group, reach).await?) {
                let mut rest = wanted(&sink);
                while let Some(window) = rest {
                    let slice = self.slice(&candidates, window, sink.appetite(), &mut records).await?;
                    if let Some(turn) = turn.as_deref_mut() {
                        turn.afford_points(records, ADVICE).await?;
                    }
                    let after = slice.window.to_ms.checked_add(1).map(|from_ms| Window { from_ms, ..window });
                    sink = self.pour(place, slice, sink).await?;
                    rest = after.and_then(|after| after.intersection(sink.window()));
                }
            }
        }
        Ok(sink)
    }

    /// Those of each place, by their first times.
    async fn candidates(&self, places: &[&PlaceParts], window: Window) -> Result<Vec<Vec<Candidate>>, Problem> {
        let mut parts = Vec::new();
        for (place, PlaceParts { parts: own, .. }) in places.iter().enumerate() {
            parts.extend(own.iter().enumerate().filter(|(_, it)| it.window.overlaps(window)).map(|it| (place, it)));
        }
        let indexes = self.indexes(&Vec::from_iter(parts.iter().map(|(_, (_, part))| *part))).await?;
        let mut candidates = vec![Vec::new(); places.len()];
        for ((place, (number, part)), index) in parts.into_iter().zip(indexes) {
            let Some(index) = index else { continue };
            let candidate = |block| Candidate { order: (number, block), part: part.clone(), index: index.clone() };
            candidates[place].extend(self.sieve.blocks(&index, window).into_iter().map(candidate));
        }
        candidates.iter_mut().for_each(|own| own.sort_by_key(|candidate| candidate.block().window.from_ms));
        Ok(candidates)
    }

    /// The start of `window`, or all of it. `work` counts the records of the blocks that are read.
    async fn slice(
        &self,
        candidates: &[Candidate],
        window: Window,
        enough: usize,
        work: &mut u64,
    ) -> Result<Slice, Problem> {
        let mut slice = Slice { window, records: Vec::new(), enough, cut_at: enough };
        let mut rest = candidates.iter();
        loop {
            let (reach, mut group) = (with_neighbours(slice.window), Vec::new());
            for candidate in rest.by_ref() {
                if candidate.block().window.overlaps(reach) {
                    group.push(candidate.clone());
                }
                if group.len() == CONCURRENT_READS || candidate.block().window.from_ms > reach.to_ms {
                    break;
                }
            }
            if group.is_empty() {
                return Ok(slice);
            }
            let read = try_join_all(group.iter().map(|candidate| self.bytes(candidate))).await?;
            let sieve = self.sieve.clone();
            let added = compute(move || slice.add(&sieve, &group, &read).map(|decoded| (slice, decoded))).await??;
            slice = added.0;
            *work += added.1;
        }
    }

    /// `None` if it cannot be read, which the coverage then tells.
    async fn bytes(&self, candidate: &Candidate) -> Result<Option<Bytes>, Problem> {
        match &candidate.part.holder {
            Holder::Store(segment) => {
                self.view.objects.record_block(segment, &candidate.index, candidate.order.1).await
            }
            Holder::Tail(_, object) => Ok(Some(object.slice_ref(candidate.block().within(object).map_err(bad_tail)?))),
        }
    }

    async fn pour<S: Sink>(&self, place: &PlaceParts, mut slice: Slice, mut sink: S) -> Result<S, Problem> {
        if slice.records.is_empty() {
            return Ok(sink);
        }
        let (sieve, instance, surface) = (self.sieve.clone(), place.instance.clone(), place.surface.clone());
        compute(move || {
            slice.sort();
            let records = slice.records.into_iter().map(|(_, record)| record).collect();
            sink.add(Place { instance: &instance, surface: &surface }, sieve.finish(records, slice.window));
            sink
        })
        .await
    }
}

impl Candidate {
    fn block(&self) -> &Block {
        &self.index.blocks[self.order.1]
    }
}

impl Slice {
    /// Tells how many records the blocks had that it still needed.
    fn add(&mut self, sieve: &Sieve, group: &[Candidate], read: &[Option<Bytes>]) -> Result<u64, Problem> {
        let mut decoded = 0;
        for (candidate, bytes) in group.iter().zip(read) {
            let (reach, block) = (with_neighbours(self.window), candidate.block());
            let Some(bytes) = bytes.as_ref().filter(|_| block.window.overlaps(reach)) else { continue };
            let records = sieve.decode((&candidate.index, block), bytes, reach, &candidate.part.erasures);
            let records = records.map_err(|cause| match &candidate.part.holder {
                Holder::Store(segment) => store_problem(StoreError::unreadable(&segment.path(), cause)),
                Holder::Tail(..) => bad_tail(cause),
            })?;
            self.records.extend(records.into_iter().map(|record| (candidate.order, record)));
            decoded += block.records as u64;
            if self.records.len() > self.cut_at {
                self.cut();
            }
        }
        Ok(decoded)
    }

    /// Ends it where it holds enough.
    fn cut(&mut self) {
        self.sort();
        let first = self.records.partition_point(|(_, record)| record.time_ms < self.window.from_ms);
        if let Some((_, last)) = self.records.get(first + self.enough) {
            self.window.to_ms = self.window.to_ms.min(last.time_ms);
            let reach = with_neighbours(self.window);
            self.records.truncate(self.records.partition_point(|(_, record)| record.time_ms <= reach.to_ms));
        }
        // A flood within a few seconds cannot be cut, and must not be sorted again for each of its blocks.
        self.cut_at = self.records.len() + self.records.len() / 8;
    }

    fn sort(&mut self) {
        self.records.sort_by_key(|(order, record)| (record.time_ms, *order));
    }
}

/// The time in which a copy of a record in `window` may lie.
pub(super) fn with_neighbours(window: Window) -> Window {
    Window {
        from_ms: window.from_ms.saturating_sub(MAX_REDATING_MS),
        to_ms: window.to_ms.saturating_add(MAX_REDATING_MS),
    }
}
