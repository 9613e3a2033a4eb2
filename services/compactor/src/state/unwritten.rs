//! What is finished and on its way to the store, grouped as its segments will be: pieces of sessions, and records.
//!
//! Every draft takes all of it. So it never holds back `resume`, and a replay has nothing of it to bring back.

use std::collections::BTreeMap;

use spoor_bus::{DatasetEvent, Detail};
use spoor_datasets::{DatasetId, Records};
use spoor_model::{InstanceId, Point, Surface, Window};
use spoor_paths::{Filter, Piece};
use spoor_store::{Contents, NewSegment};

#[derive(Debug, Default)]
pub struct Unwritten {
    pieces: BTreeMap<(InstanceId, Surface), Vec<Piece>>,
    records: BTreeMap<(DatasetId, InstanceId, Surface), Vec<Records>>,
    pub bytes: usize,
}

impl Unwritten {
    /// The pieces of one session must be added in order.
    pub fn add_piece(&mut self, instance: &InstanceId, surface: &Surface, piece: Piece) {
        let legs = piece.legs.iter().map(|leg| size_of::<Vec<Point>>() + leg.capacity() * size_of::<Point>());
        self.bytes += size_of::<Piece>() + legs.sum::<usize>();
        self.pieces.entry((instance.clone(), surface.clone())).or_default().push(piece);
    }

    pub fn add_record(&mut self, DatasetEvent { dataset, instance, surface, record }: DatasetEvent) {
        self.bytes += record.memory_bytes();
        let segments = self.records.entry((dataset, instance.clone(), surface.clone())).or_default();
        match segments.last_mut().filter(|last| last.records.len() < NewSegment::MAX_RECORDS) {
            Some(last) => last.records.push(record),
            None => segments.push(Records { dataset, instance, surface, records: vec![record] }),
        }
    }

    /// Adds what a question may need of `other`: the records at its places, or the pieces that lie in its window or
    /// that tell how a session in it went on.
    pub fn copy_from(&mut self, other: &Self, filter: &Filter, detail: Detail) {
        if let Detail::Records(wanted) = detail {
            for (place @ (dataset, instance, surface), segments) in &other.records {
                if *dataset == wanted && filter.has_place(instance, surface) {
                    self.records.entry(place.clone()).or_default().extend_from_slice(segments);
                }
            }
            return;
        }
        for ((instance, surface), pieces) in
            other.pieces.iter().filter(|((id, surface), _)| filter.has_place(id, surface))
        {
            for piece in pieces.iter().filter(|piece| filter.has_mover(&piece.session)) {
                if filter.window.overlaps(Window { from_ms: piece.session.start_ms, ..piece.window() }) {
                    self.add_piece(instance, surface, piece.clone());
                }
            }
        }
    }

    pub fn segments(&self) -> impl Iterator<Item = Contents<'_>> {
        let paths = self.pieces.iter().flat_map(|((instance, surface), pieces)| {
            pieces.chunks(NewSegment::MAX_PIECES).map(move |pieces| Contents::Paths(instance, surface, pieces))
        });
        paths.chain(self.records.values().flatten().map(Contents::Records))
    }

    #[cfg(test)]
    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.values().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty() && self.records.is_empty()
    }
}
