//! Writes batches, straight from borrowed names, and splits them to fit a NATS message.

use std::{hash::BuildHasher, ops::Range};

use bytes::Bytes;
use spoor_datasets::{DatasetId, DatasetRecord};
use spoor_model::{
    GameTime, Kind, Sample,
    wire::{put_bytes, put_int, put_str, put_uint, seal},
};
use spoor_privacy::Erasure;

use super::{BatchHeader, Heartbeat, LATEST_VERSION, MAGIC, SUBTILES, VERSION, flag, tag};

/// A part is closed at this size, well within NATS's 1 MiB.
const PART_BYTES: usize = 256 * 1024;

/// The messages of one request and partition, to be published in order.
#[derive(Debug, Clone)]
pub struct Parts {
    pub(crate) backfill: bool,
    pub(crate) messages: Vec<Bytes>,
}

impl Parts {
    pub fn messages(&self) -> &[Bytes] {
        &self.messages
    }
}

/// Encodes the events of one request that belong to one partition.
///
/// Events come with rising indexes, and their names and numbers have been checked against the limits in
/// `spoor_track`: readers treat anything else as damage.
#[derive(Debug)]
pub struct BatchWriter {
    pub(super) preamble: Vec<u8>,
    parts: Parts,
    out: Vec<u8>,
    /// By the hash of their names, which are then compared where they lie in `out`.
    movers: foldhash::HashMap<u64, KnownMover>,
    defined: u64,
    last: Last,
}

#[derive(Debug)]
struct KnownMover {
    number: u64,
    names: [Range<usize>; 3],
    kind: Kind,
    place: [i64; 2],
}

/// What the next record's deltas are against.
#[derive(Debug, Default)]
struct Last {
    index: u32,
    time_ms: i64,
    game_time: i64,
}

impl BatchWriter {
    pub fn new(header: &BatchHeader) -> Self {
        let mut preamble = MAGIC.to_vec();
        let fingerprint = header.retry.as_ref().and_then(|retry| retry.fingerprint);
        preamble.push(if fingerprint.is_some() || !header.skews.is_empty() { LATEST_VERSION } else { VERSION });
        preamble.push(
            bit(header.backfill.is_some(), flag::BACKFILL)
                | bit(header.verbatim, flag::VERBATIM)
                | bit(header.retry.is_some(), flag::RETRY)
                | bit(fingerprint.is_some(), flag::FINGERPRINT)
                | bit(!header.skews.is_empty(), flag::SKEWS),
        );
        put_int(&mut preamble, header.accepted_ms);
        if let Some(backfill) = &header.backfill {
            put_str(&mut preamble, backfill.as_str());
        }
        if let Some(retry) = &header.retry {
            put_str(&mut preamble, retry.producer.as_str());
            put_uint(&mut preamble, retry.sequence);
        }
        fingerprint.into_iter().for_each(|it| crate::fingerprint::put(&mut preamble, it));
        if !header.skews.is_empty() {
            put_uint(&mut preamble, header.skews.len() as u64);
        }
        for (instance, skew) in &header.skews {
            put_str(&mut preamble, instance.as_str());
            put_int(&mut preamble, skew.ahead_ms);
            preamble.push(skew.is_corrected.into());
        }
        Self {
            preamble,
            parts: Parts { backfill: header.backfill.is_some(), messages: Vec::new() },
            out: Vec::new(),
            movers: foldhash::HashMap::default(),
            defined: 0,
            last: Last::default(),
        }
    }

    pub fn position(&mut self, index: u32, instance: &str, player: &str, surface: &str, kind: Kind, sample: &Sample) {
        self.make_room();
        let names = [instance, player, surface];
        let hash = self.movers.hasher().hash_one((instance, player, surface, kind));
        let out = &mut self.out;
        let mut define = |out: &mut Vec<u8>| {
            out.push(tag::MOVER | bit(kind == Kind::Camera, tag::CAMERA));
            let names = names.map(|name| {
                put_str(out, name);
                out.len() - name.len()..out.len()
            });
            self.defined += 1;
            KnownMover { number: self.defined - 1, names, kind, place: [0; 2] }
        };
        let mover = self.movers.entry(hash).or_insert_with(|| define(out));
        if mover.kind != kind || (0..3).any(|i| out[mover.names[i].clone()] != *names[i].as_bytes()) {
            *mover = define(out);
        }

        let scaled = [sample.x * SUBTILES, sample.y * SUBTILES];
        let place = scaled.map(|value| value as i64);
        let floats = place.map(|value| value as f64) != scaled;
        let (clock, game_time) = match sample.game_time {
            GameTime::Tick(tick) => (tag::TICK, tick.get() as i64),
            GameTime::Second(second) => (tag::SECOND, i64::from(second)),
            GameTime::Unknown => (0, 0),
        };
        self.last.start(out, tag::POSITION | clock | bit(floats, tag::FLOATS), index, sample.time_ms);
        put_uint(out, mover.number);
        if clock != 0 {
            put_int(out, game_time - self.last.game_time);
            self.last.game_time = game_time;
        }
        if floats {
            out.extend_from_slice(&sample.x.to_le_bytes());
            out.extend_from_slice(&sample.y.to_le_bytes());
        } else {
            put_int(out, place[0] - mover.place[0]);
            put_int(out, place[1] - mover.place[1]);
            mover.place = place;
        }
    }

    /// Adds a session end. [`Kind::Camera`] ends the camera alone.
    pub fn session_end(&mut self, index: u32, instance: &str, player: &str, kind: Kind, time_ms: i64) {
        self.make_room();
        self.last.start(&mut self.out, tag::SESSION_END | bit(kind == Kind::Camera, tag::CAMERA), index, time_ms);
        put_str(&mut self.out, instance);
        put_str(&mut self.out, player);
    }

    pub fn instance_stop(&mut self, index: u32, instance: &str, time_ms: i64) {
        self.make_room();
        self.last.start(&mut self.out, tag::INSTANCE_STOP, index, time_ms);
        put_str(&mut self.out, instance);
    }

    pub fn heartbeat(&mut self, index: u32, heartbeat: &Heartbeat) {
        self.make_room();
        let Heartbeat { instance, time_ms, name, world, online, spool_age_ms, dropped, actions } = heartbeat;
        let fields = bit(name.is_some(), tag::NAME)
            | bit(world.is_some(), tag::WORLD)
            | bit(online.is_some(), tag::ONLINE)
            | bit(spool_age_ms.is_some(), tag::SPOOL_AGE)
            | bit(dropped.is_some(), tag::DROPPED);
        let record_type = if *actions { tag::EXTENDED } else { tag::HEARTBEAT };
        self.last.start(&mut self.out, record_type | fields, index, *time_ms);
        if *actions {
            self.out[MAGIC.len()] = LATEST_VERSION;
            self.out.push(tag::ACTIONS_HEARTBEAT);
        }
        put_str(&mut self.out, instance.as_str());
        for text in [name.as_ref().map(|name| name.as_str()), world.as_ref().map(|world| world.as_str())] {
            text.into_iter().for_each(|text| put_str(&mut self.out, text));
        }
        for number in [online, spool_age_ms, dropped].into_iter().flatten() {
            put_uint(&mut self.out, *number);
        }
    }

    /// Adds a dataset's record. Its backfill is the batch's.
    pub fn record(&mut self, index: u32, dataset: DatasetId, instance: &str, surface: &str, record: &DatasetRecord) {
        self.make_room();
        let (DatasetRecord { time_ms, tick, location, player, other, payload, delivery }, out) =
            (record, &mut self.out);
        out[MAGIC.len()] = LATEST_VERSION;
        let fields = bit(tick.is_some(), tag::TICK)
            | bit(location.is_some(), tag::POINT)
            | bit(location.is_some_and(|location| location.area().is_some()), tag::AREA)
            | bit(delivery.twin > 0, tag::TWIN)
            | bit(delivery.is_dated_on_arrival, tag::DATED_ON_ARRIVAL);
        self.last.start(out, tag::DATASET | fields, index, *time_ms);
        let [player, other] = [player, other].map(|name| name.as_ref().map_or("", |name| name.as_str()));
        [dataset.name(), instance, surface, player, other].into_iter().for_each(|name| put_str(out, name));
        put_bytes(out, payload);
        tick.iter().for_each(|tick| put_uint(out, tick.get()));
        location.iter().for_each(|location| location.put(out));
        if delivery.twin > 0 {
            put_uint(out, delivery.twin.into());
        }
    }

    /// Adds an erasure, as the only event.
    pub fn erase(&mut self, erasure: &Erasure) {
        self.make_room();
        self.last.start(&mut self.out, tag::ERASE, 0, erasure.ordered_ms);
        put_str(&mut self.out, &serde_json::json!(erasure).to_string());
    }

    /// The messages to publish: none if no event was added.
    pub fn finish(mut self) -> Parts {
        self.close_part();
        self.parts
    }

    fn make_room(&mut self) {
        if self.out.len() >= PART_BYTES {
            self.close_part();
        }
        if self.out.is_empty() {
            self.out.reserve(512);
            self.out.extend_from_slice(&self.preamble);
        }
    }

    fn close_part(&mut self) {
        if !self.out.is_empty() {
            seal(&mut self.out);
            self.parts.messages.push(std::mem::take(&mut self.out).into());
            self.movers.clear();
            self.defined = 0;
            self.last = Last::default();
        }
    }
}

impl Last {
    fn start(&mut self, out: &mut Vec<u8>, tag: u8, index: u32, time_ms: i64) {
        debug_assert!(index >= self.index, "events come in the order of the request");
        out.push(tag);
        put_uint(out, u64::from(index - self.index));
        put_int(out, time_ms - self.time_ms);
        (self.index, self.time_ms) = (index, time_ms);
    }
}

fn bit(set: bool, bit: u8) -> u8 {
    if set { bit } else { 0 }
}
