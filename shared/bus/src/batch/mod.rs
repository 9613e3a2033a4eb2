//! The bus batch: the accepted events of one request and one partition, in one message or a few.
//! `docs/formats.md` gives the layout.

mod bundle;
mod decode;
mod encode;
#[cfg(test)]
mod tests;

pub use decode::BatchDecoder;
pub use encode::{BatchWriter, Parts};
use spoor_datasets::DatasetId;
pub use spoor_model::Heartbeat;
use spoor_model::{BackfillId, Fingerprint, InstanceId, Kind, PlayerId, ProducerId, Sample, Skew, Surface};
use spoor_privacy::Erasure;

const MAGIC: &[u8; 4] = b"SPBT";
const VERSION: u8 = 1;

/// A batch that holds a fingerprint, a skew or a dataset's record. Readers of version 1 would take those for damage, and so must
/// stop at it.
const LATEST_VERSION: u8 = 3;

/// Coordinates that are multiples of 1/256 tile, as the game's are, travel as small integers.
const SUBTILES: f64 = 256.0;

/// Bits of the header's flag byte.
mod flag {
    pub const BACKFILL: u8 = 1;
    pub const RETRY: u8 = 2;
    pub const VERBATIM: u8 = 4;
    pub const FINGERPRINT: u8 = 8;
    pub const SKEWS: u8 = 16;
}

/// A record's first byte: its type in the low three bits, and flags of that type above them.
mod tag {
    pub const TYPE: u8 = 7;
    pub const MOVER: u8 = 0;
    pub const POSITION: u8 = 1;
    pub const SESSION_END: u8 = 2;
    pub const INSTANCE_STOP: u8 = 3;
    pub const HEARTBEAT: u8 = 4;
    pub const ERASE: u8 = 5;
    pub const DATASET: u8 = 6;
    /// The three bits have no more types, so a byte after the record's time tells this one's.
    pub const EXTENDED: u8 = 7;
    /// That of a sender which records actions. A heartbeat has no flag left to say so.
    pub const ACTIONS_HEARTBEAT: u8 = 255;

    pub const CAMERA: u8 = 8;

    pub const TICK: u8 = 8;
    pub const SECOND: u8 = 16;
    pub const FLOATS: u8 = 32;

    /// A dataset's record may have [`TICK`] too.
    pub const POINT: u8 = 16;
    pub const AREA: u8 = 32;
    pub const TWIN: u8 = 64;
    pub const DATED_ON_ARRIVAL: u8 = 128;

    pub const NAME: u8 = 8;
    pub const WORLD: u8 = 16;
    pub const ONLINE: u8 = 32;
    pub const SPOOL_AGE: u8 = 64;
    pub const DROPPED: u8 = 128;
}

/// What holds for every event of a request.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BatchHeader {
    pub accepted_ms: i64,
    /// The backfill whose lane the events run in, or `None` for those who are playing now.
    pub backfill: Option<BackfillId>,
    /// Whether the backfill keeps every sample as it is.
    pub verbatim: bool,
    /// Present if the request may be sent more than once.
    pub retry: Option<Retry>,
    /// What is known of the clocks that dated the events.
    pub skews: Vec<(InstanceId, Skew)>,
}

impl BatchHeader {
    /// What is known of one instance's clock.
    pub fn skew(&self, instance: &InstanceId) -> Option<Skew> {
        self.skews.iter().find(|(known, _)| known == instance).map(|(_, skew)| *skew)
    }
}

/// What makes a repeated request recognisable.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Retry {
    /// The `Spoor-Producer` header.
    pub producer: ProducerId,
    /// The `Spoor-Sequence` header.
    pub sequence: u64,
    /// Tells it from another request with the same number.
    pub fingerprint: Option<Fingerprint>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Batch {
    pub header: BatchHeader,
    /// Everyone who has a position in it, so that a reader looks each up once.
    pub movers: Vec<Mover>,
    /// The events, with rising indexes.
    pub records: Vec<Indexed>,
}

impl Batch {
    /// Every player whose name may be stored with one of its events, perhaps more than once.
    pub fn players(&self) -> impl Iterator<Item = &PlayerId> {
        let in_records = self.records.iter().filter_map(|record| match &record.event {
            Event::Dataset(event) => Some(event.record.player.iter().chain(&event.record.other)),
            Event::Position { .. }
            | Event::SessionEnd { .. }
            | Event::InstanceStop { .. }
            | Event::Heartbeat(_)
            | Event::Erase(_) => None,
        });
        self.movers.iter().map(|mover| &mover.player).chain(in_records.flatten())
    }
}

/// A player or their camera, on one surface of one instance.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mover {
    pub instance: InstanceId,
    pub player: PlayerId,
    pub surface: Surface,
    pub kind: Kind,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Indexed {
    /// Counts the request's rejected events and those of other partitions too, so it is the same in a retry.
    pub index: u32,
    pub event: Event,
}

impl Indexed {
    /// Where it happened, given its batch's movers. An erasure has no one instance, and Spoor's own records are no news of one.
    #[inline]
    pub fn instance<'a>(&'a self, movers: &'a [Mover]) -> Option<&'a InstanceId> {
        match &self.event {
            Event::Position { mover, .. } => Some(&movers[*mover].instance),
            Event::SessionEnd { instance, .. } | Event::InstanceStop { instance, .. } => Some(instance),
            Event::Heartbeat(heartbeat) => Some(&heartbeat.instance),
            Event::Dataset(event) => Some(&event.instance).filter(|_| !event.dataset.is_own()),
            Event::Erase(_) => None,
        }
    }

    /// Whose history it becomes a part of. `None` for the events that only steer sessions. Erasures, repairs and resends
    /// go by this alone, and the match has no catch-all, so that a new kind of event cannot slip past them.
    pub fn subject<'a>(&'a self, movers: &'a [Mover]) -> Option<Subject<'a>> {
        match &self.event {
            Event::Position { mover, .. } => {
                let Mover { instance, player, surface, kind } = &movers[*mover];
                Some(Subject { dataset: None, instance, surface, player: Some(player), kind: *kind })
            }
            Event::Dataset(event) => {
                let DatasetEvent { dataset, instance, surface, record } = &**event;
                Some(Subject {
                    dataset: Some(*dataset),
                    instance,
                    surface,
                    player: record.player.as_ref(),
                    kind: Kind::Player,
                })
            }
            Event::SessionEnd { .. } | Event::InstanceStop { .. } | Event::Heartbeat(_) | Event::Erase(_) => None,
        }
    }

    #[inline]
    pub fn time_ms(&self) -> i64 {
        match &self.event {
            Event::Position { sample, .. } => sample.time_ms,
            Event::SessionEnd { time_ms, .. } | Event::InstanceStop { time_ms, .. } => *time_ms,
            Event::Heartbeat(heartbeat) => heartbeat.time_ms,
            Event::Dataset(event) => event.record.time_ms,
            Event::Erase(erasure) => erasure.ordered_ms,
        }
    }
}

/// An accepted event.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    Position {
        /// A valid index into [`Batch::movers`].
        mover: usize,
        sample: Sample,
    },
    /// A player left, or closed remote view.
    SessionEnd {
        instance: InstanceId,
        player: PlayerId,
        /// [`Kind::Camera`] ends the camera alone; [`Kind::Player`] ends both.
        kind: Kind,
        time_ms: i64,
    },
    /// A game stopped, which ends all of its sessions.
    InstanceStop {
        instance: InstanceId,
        time_ms: i64,
    },
    Heartbeat(Box<Heartbeat>),
    /// An admin has ordered an erasure, which covers what comes before this in the stream. It is alone in its batch.
    Erase(Box<Erasure>),
    Dataset(Box<DatasetEvent>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct DatasetEvent {
    pub dataset: DatasetId,
    pub instance: InstanceId,
    pub surface: Surface,
    pub record: spoor_datasets::DatasetRecord,
}

/// See [`Indexed::subject`]. A position has no dataset.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub dataset: Option<DatasetId>,
    pub instance: &'a InstanceId,
    pub surface: &'a Surface,
    pub player: Option<&'a PlayerId>,
    pub kind: Kind,
}
