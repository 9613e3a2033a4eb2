//! What is finished and on its way to the store, grouped as its segments will be: pieces of sessions, and records.
//!
//! Every draft takes all of it. So it never holds back `resume`, and a replay has nothing of it to bring back.

use std::collections::BTreeMap;

use spoor_bus::{DatasetEvent, Detail};
use spoor_datasets::{DatasetId, DatasetRecord, Records};
use spoor_model::{InstanceId, Point, Surface, Window};
use spoor_paths::{Filter, Piece};
use spoor_store::{Contents, NewSegment};

#[derive(Debug, Default)]
pub struct Unwritten {
    pieces: BTreeMap<(InstanceId, Surface), Vec<Piece>>,
    records: BTreeMap<(DatasetId, InstanceId, Surface), Records>,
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
        self.records_at(dataset, instance, surface).push(record);
    }

    fn records_at(&mut self, dataset: DatasetId, instance: InstanceId, surface: Surface) -> &mut Vec<DatasetRecord> {
        let place = self.records.entry((dataset, instance.clone(), surface.clone()));
        &mut place.or_insert(Records { dataset, instance, surface, records: Vec::new() }).records
    }

    /// Adds what a question may need of `other`: the records that pass its filter, or the pieces that lie in its window
    /// or that tell how a session in it went on.
    pub fn copy_from(&mut self, other: &Self, filter: &Filter, detail: Detail) {
        if let Detail::Records(wanted) = detail {
            let passes = |record: &&DatasetRecord| {
                filter.window.overlaps(Window::at(record.time_ms))
                    && (filter.player.is_none() || filter.player == record.player)
            };
            let asked =
                other.records.values().filter(|it| it.dataset == wanted && filter.has_place(&it.instance, &it.surface));
            for Records { dataset, instance, surface, records } in asked {
                let mut passing = records.iter().filter(passes).cloned().peekable();
                if passing.peek().is_some() {
                    self.records_at(*dataset, instance.clone(), surface.clone()).extend(passing);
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
        paths.chain(self.records.values().map(Contents::Records))
    }

    #[cfg(test)]
    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.pieces.values().flatten()
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty() && self.records.is_empty()
    }
}
