//! Writes snapshots and updates, a part at a time, so that no viewer ever holds a large one.

use bytes::Bytes;
use foldhash::HashSet;
use spoor_api::live::{
    Departure,
    compact::{STEPS_PER_TILE, flags, record},
};
use spoor_model::{
    InstanceId, PlayerId, Sample, Surface,
    wire::{put_int, put_str, put_uint},
};

use crate::{
    presence::Presence,
    subject::{Subject, Version},
};

/// What frames tell, and how.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Form {
    /// Positions, as serde would write a [`spoor_api::live::Frame`]. The parts are fragments of one message.
    #[default]
    Json,
    /// Positions on one instance, in binary. Each part is a message.
    Positions,
    /// Who is where, without positions, likewise.
    Roster,
}

impl Form {
    /// A part ends with the player who takes it to this size. It is what a viewer holds when it stalls.
    pub fn part_bytes(self) -> usize {
        if self == Self::Json { 16 << 10 } else { 3 << 10 }
    }
}

/// Where a frame goes on. It has its positions first, and then its departures.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Cursor {
    Start,
    After(InstanceId, PlayerId),
    /// After the departure with this place in the journal.
    AfterDeparture(u64),
}

/// A part of a frame, ready to send. Most frames have only one. Cloning it shares the bytes.
#[derive(Debug, Clone)]
pub struct Part {
    pub bytes: Bytes,
    pub positions: usize,
    /// `None` in a frame's last part.
    pub next: Option<Cursor>,
}

#[derive(Debug)]
pub struct PartWriter {
    form: Form,
    /// What the viewer has seen, or `None` in a snapshot.
    seen: Option<Version>,
    bytes: Vec<u8>,
    positions: usize,
    /// In JSON, which list is open, and whether it has a member yet.
    is_in_departures: bool,
    needs_comma: bool,
    /// In binary, the last place, and the time and tick of the last position.
    place: Option<(InstanceId, Surface)>,
    clocks: [i64; 2],
    departed: HashSet<(Departure, u32)>,
}

impl PartWriter {
    pub fn new(form: Form, seen: Option<Version>, cursor: &Cursor, now_ms: i64, stale_since_ms: Option<i64>) -> Self {
        let mut bytes = Vec::new();
        if form != Form::Json {
            let flag = |flag: u8, is_set: bool| if is_set { flag } else { 0 };
            let kind = flag(flags::ROSTER, form == Form::Roster) | flag(flags::SNAPSHOT, seen.is_none());
            bytes.push(kind | flag(flags::STALE, stale_since_ms.is_some()));
            [now_ms].into_iter().chain(stale_since_ms).for_each(|time_ms| put_int(&mut bytes, time_ms));
        } else if *cursor == Cursor::Start {
            let frame_type = if seen.is_none() { "snapshot" } else { "update" };
            let stale = stale_since_ms.map(|since_ms| format!(r#""staleSinceMs":{since_ms},"#)).unwrap_or_default();
            bytes = format!(r#"{{"type":"{frame_type}","nowMs":{now_ms},{stale}"positions":["#).into_bytes();
        }
        Self {
            form,
            seen,
            bytes,
            positions: 0,
            is_in_departures: matches!(cursor, Cursor::AfterDeparture(_)),
            needs_comma: *cursor != Cursor::Start,
            place: None,
            clocks: [now_ms, 0],
            departed: HashSet::default(),
        }
    }

    pub fn has_room(&self) -> bool {
        self.bytes.len() < self.form.part_bytes()
    }

    /// Writes what the viewer does not know of someone who is online, if anything.
    pub fn presence(&mut self, presence: &mut Presence) {
        let is_new = self.seen.is_none_or(|seen| presence.arrived > seen);
        let has_moved = self.seen.is_none_or(|seen| presence.version() > seen);
        match self.form {
            Form::Json if has_moved => {
                self.comma();
                self.bytes.extend_from_slice(presence.json());
                self.positions += 1;
            }
            Form::Positions if has_moved => {
                let number = u64::from(presence.subject.number);
                if is_new {
                    self.name(&[record::NAMED, number], &presence.subject.who);
                }
                self.position(number, presence.sample());
            }
            Form::Roster if is_new => self.name(&[record::JOINED], &presence.subject.who),
            _ => {}
        }
    }

    /// Someone who left one surface several times is in a part once.
    pub fn departure(&mut self, Subject { who, number, .. }: &Subject) {
        if !self.departed.insert((who.clone(), if self.form == Form::Positions { *number } else { 0 })) {
            return;
        }
        match self.form {
            Form::Json => {
                self.begin_departures();
                self.comma();
                serde_json::to_writer(&mut self.bytes, who).expect("a departure is plain data");
            }
            Form::Positions => {
                put_uint(&mut self.bytes, record::GONE);
                put_uint(&mut self.bytes, (*number).into());
            }
            Form::Roster => self.name(&[record::LEFT], who),
        }
    }

    /// Ends the part, and without a `next` one the frame too.
    pub fn finish(mut self, next: Option<Cursor>) -> Part {
        match (self.form, &next) {
            (Form::Json, None) => {
                self.begin_departures();
                self.bytes.extend_from_slice(b"]}");
            }
            (Form::Positions | Form::Roster, Some(_)) => self.bytes[0] |= flags::MORE,
            _ => {}
        }
        // A stalled viewer holds on to its part, so that should not carry spare room.
        Part { bytes: self.bytes.into_boxed_slice().into(), positions: self.positions, next }
    }

    fn comma(&mut self) {
        if std::mem::replace(&mut self.needs_comma, true) {
            self.bytes.push(b',');
        }
    }

    fn begin_departures(&mut self) {
        if !std::mem::replace(&mut self.is_in_departures, true) {
            self.bytes.extend_from_slice(br#"],"left":["#);
            self.needs_comma = false;
        }
    }

    fn name(&mut self, head: &[u64], Departure { instance_id, surface, player_id, .. }: &Departure) {
        if self.place.as_ref().is_none_or(|place| (&place.0, &place.1) != (instance_id, surface)) {
            self.place = Some((instance_id.clone(), surface.clone()));
            put_uint(&mut self.bytes, record::PLACE);
            put_str(&mut self.bytes, instance_id.as_str());
            put_str(&mut self.bytes, surface.as_str());
        }
        head.iter().for_each(|value| put_uint(&mut self.bytes, *value));
        put_str(&mut self.bytes, player_id.as_str());
    }

    fn position(&mut self, number: u64, Sample { time_ms, game_time, x, y }: Sample) {
        put_uint(&mut self.bytes, record::FIRST_POSITION + number);
        let [x, y] = [x, y].map(|tiles| (tiles * STEPS_PER_TILE).round() as i64);
        let clocks = [time_ms, game_time.earliest(time_ms).get() as i64];
        for value in [x, y, clocks[0] - self.clocks[0], clocks[1] - self.clocks[1]] {
            put_int(&mut self.bytes, value);
        }
        self.clocks = clocks;
        self.positions += 1;
    }
}
