//! What is on its way to the store or to a question, grouped as its segments will be: pieces of sessions, and records.
//!
//! Every draft takes all of it. So it never holds back `resume`, and a replay has nothing of it to bring back.

use std::{collections::BTreeMap, io};

use spoor_bus::{DatasetEvent, Detail};
use spoor_datasets::{DatasetId, DatasetRecord, Records};
use spoor_model::{InstanceId, Point, Surface, Window};
use spoor_paths::{Filter, PackedPiece, Piece, Rules, Session};
use spoor_store::{Contents, NewSegment};

/// A segment takes no further piece once it has this many points, which bounds what is unpacked at once.
const SEGMENT_POINTS: usize = 1 << 18;

/// What the objects of a segment take, roughly. Most of it is `.positions`, which an answer does without.
const STORED_POINT_BYTES: usize = 20;
const STORED_PIECE_BYTES: usize = 128;

/// A name and a list in a map.
const PLACE_BYTES: usize = 256;

#[derive(Debug, Default)]
pub struct Unwritten {
    pieces: BTreeMap<(InstanceId, Surface), Vec<Path>>,
    records: BTreeMap<(DatasetId, InstanceId, Surface), Records>,
    pub bytes: usize,
    /// What it will take once it is encoded for the store.
    stored_bytes: usize,
}

/// What becomes a piece, away from the owner's loop.
#[derive(Debug)]
enum Path {
    Cut(PackedPiece),
    /// What a question wants of an open session.
    View(Box<(Session, Window, Rules)>),
    Outline(Piece),
}

impl Path {
    fn piece(&self) -> Option<Piece> {
        match self {
            Self::Cut(piece) => Some(piece.unpack()),
            Self::View(view) => view.0.view(view.1, &view.2),
            Self::Outline(piece) => Some(piece.clone()),
        }
    }
}

impl Unwritten {
    /// The pieces of one session must be added in order.
    pub fn add_piece(&mut self, instance: &InstanceId, surface: &Surface, piece: PackedPiece) {
        self.stored_bytes += STORED_PIECE_BYTES + piece.point_count() * STORED_POINT_BYTES;
        self.add(instance, surface, piece.heap_bytes(), Path::Cut(piece));
    }

    /// Adds an open session as it is now.
    pub fn add_view(
        &mut self,
        instance: &InstanceId,
        surface: &Surface,
        session: &Session,
        window: Window,
        rules: Rules,
    ) {
        let view = Box::new((session.clone(), window, rules));
        self.add(instance, surface, size_of_val(&*view) + session.heap_bytes(), Path::View(view));
    }

    pub fn add_outline(&mut self, instance: &InstanceId, surface: &Surface, piece: Piece) {
        let bytes = piece.point_count() * (size_of::<Vec<Point>>() + size_of::<Point>());
        self.add(instance, surface, bytes, Path::Outline(piece));
    }

    fn add(&mut self, instance: &InstanceId, surface: &Surface, heap_bytes: usize, path: Path) {
        let paths = self.pieces.entry((instance.clone(), surface.clone())).or_default();
        let capacity = paths.capacity();
        paths.push(path);
        self.bytes += heap_bytes + (paths.capacity() - capacity) * size_of::<Path>();
        self.bytes += usize::from(capacity == 0) * PLACE_BYTES;
    }

    pub fn add_record(&mut self, DatasetEvent { dataset, instance, surface, record }: DatasetEvent) {
        self.stored_bytes += record.payload.len();
        let (bytes, records) = (record.memory_bytes(), self.records_at(dataset, instance, surface));
        let capacity = records.capacity();
        records.push(record);
        let grown = (records.capacity() - capacity) * size_of::<DatasetRecord>();
        self.bytes += bytes - size_of::<DatasetRecord>() + grown + usize::from(capacity == 0) * PLACE_BYTES;
    }

    /// The most that it holds until its segments are in the store.
    pub fn bytes_until_stored(&self) -> usize {
        self.bytes + self.stored_bytes
    }

    /// Likewise as an answer. That is smaller than what it is made from, and is copied once on its way out.
    pub fn bytes_until_sent(&self) -> usize {
        self.bytes + self.bytes / 4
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
                let passing: Vec<_> = records.iter().filter(passes).cloned().collect();
                if !passing.is_empty() {
                    self.bytes += passing.iter().map(DatasetRecord::memory_bytes).sum::<usize>();
                    self.records_at(*dataset, instance.clone(), surface.clone()).extend(passing);
                }
            }
            return;
        }
        for ((instance, surface), pieces) in
            other.pieces.iter().filter(|((id, surface), _)| filter.has_place(id, surface))
        {
            for path in pieces {
                if let Path::Cut(piece) = path
                    && filter.has_mover(&piece.session)
                    && filter.window.overlaps(piece.reach())
                {
                    self.add_piece(instance, surface, piece.clone());
                }
            }
        }
    }

    pub fn places(&self) -> impl Iterator<Item = (&InstanceId, &Surface)> {
        let paths = self.pieces.keys().map(|(instance, surface)| (instance, surface));
        paths.chain(self.records.keys().map(|(_, instance, surface)| (instance, surface)))
    }

    /// Unpacks one segment after the other, for `encode`.
    pub fn encode_segments<T>(&self, mut encode: impl FnMut(Contents<'_>) -> io::Result<T>) -> io::Result<Vec<T>> {
        let mut encoded = Vec::new();
        for ((instance, surface), paths) in &self.pieces {
            let mut rest = paths.iter().filter_map(Path::piece).peekable();
            while rest.peek().is_some() {
                let (mut pieces, mut points) = (Vec::new(), 0);
                while let Some(piece) =
                    rest.next_if(|_| points < SEGMENT_POINTS && pieces.len() < NewSegment::MAX_PIECES)
                {
                    points += piece.point_count();
                    pieces.push(piece);
                }
                encoded.push(encode(Contents::Paths(instance, surface, &pieces))?);
            }
        }
        for records in self.records.values() {
            encoded.push(encode(Contents::Records(records))?);
        }
        Ok(encoded)
    }

    #[cfg(test)]
    pub fn pieces(&self) -> impl Iterator<Item = Piece> {
        self.pieces.values().flatten().filter_map(Path::piece)
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty() && self.records.is_empty()
    }
}
