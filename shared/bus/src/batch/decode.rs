//! Reads batches, and checks every value so that readers can trust what they get.

use std::str::FromStr;

use foldhash::HashMap;
use spoor_datasets::{DatasetId, DatasetRecord, Delivery, Location};
use spoor_model::{
    BackfillKey, GameTime, InstanceId, Kind, MAX_TIME_MS, NameError, PlayerId, STORED_COORDINATES, Sample, Skew,
    Surface, Tick,
    wire::{Cursor, DecodeError, unseal},
};

use super::{
    Batch, BatchHeader, DatasetEvent, Event, Heartbeat, Indexed, LATEST_VERSION, MAGIC, Mover, Retry, SUBTILES, flag,
    tag,
};

/// Names of each kind that a decoder remembers before it starts afresh.
const REMEMBERED_NAMES: usize = 16_384;

/// Names by their exact bytes, so that a known one need not be checked again.
type Known<T> = HashMap<Box<[u8]>, T>;

/// Decodes batches. It remembers the names it has seen, so that they are not allocated again for each message.
#[derive(Debug, Default)]
pub struct BatchDecoder {
    instances: Known<InstanceId>,
    players: Known<PlayerId>,
    surfaces: Known<Surface>,
}

impl BatchDecoder {
    /// Decodes one batch, wholly or not at all. A message of a stream may hold several: see [`Self::decode_all`].
    pub fn decode(&mut self, message: &[u8]) -> Result<Batch, DecodeError> {
        let mut input = unseal(message, MAGIC, LATEST_VERSION)?;
        let input = &mut input;
        let header = header(input)?;
        let mut movers = Vec::<Mover>::new();
        let mut places = Vec::new();
        let mut records = Vec::with_capacity(input.rest().len() / 8);
        let (mut index, mut time_ms, mut game_time) = (0_u32, 0_i64, 0_i64);

        while let Ok(first) = input.byte() {
            let kind = if first & tag::CAMERA == 0 { Kind::Player } else { Kind::Camera };
            if first & tag::TYPE == tag::MOVER {
                let before = movers.last();
                movers.push(Mover {
                    instance: repeated(before.map(|mover| &mover.instance), &mut self.instances, input)?,
                    player: intern(&mut self.players, input)?,
                    surface: repeated(before.map(|mover| &mover.surface), &mut self.surfaces, input)?,
                    kind,
                });
                places.push([0_i64; 2]);
                continue;
            }
            index += input.count((u32::MAX - index) as usize)? as u32;
            time_ms = time_ms.saturating_add(input.int()?);
            if !(0..=MAX_TIME_MS).contains(&time_ms) {
                return Err(out_of_range("wall time"));
            }
            let record_type = match first & tag::TYPE {
                tag::EXTENDED => Some(input.byte()?).filter(|byte| *byte > tag::EXTENDED).unwrap_or(tag::EXTENDED),
                short => short,
            };
            let event = match record_type {
                tag::POSITION => {
                    let mover = input.count(usize::MAX)?;
                    let place = places.get_mut(mover).ok_or_else(|| out_of_range("mover"))?;
                    let game_time = read_game_time(input, first, &mut game_time)?;
                    let [x, y] = read_place(input, first, place)?;
                    // Apart from the other types, it is written in place and not copied there.
                    let event = Event::Position { mover, sample: Sample { time_ms, game_time, x, y } };
                    records.push(Indexed { index, event });
                    continue;
                }
                tag::SESSION_END => Event::SessionEnd {
                    instance: intern(&mut self.instances, input)?,
                    player: intern(&mut self.players, input)?,
                    kind,
                    time_ms,
                },
                tag::INSTANCE_STOP => Event::InstanceStop { instance: intern(&mut self.instances, input)?, time_ms },
                tag::HEARTBEAT | tag::ACTIONS_HEARTBEAT => Event::Heartbeat(Box::new(Heartbeat {
                    instance: intern(&mut self.instances, input)?,
                    time_ms,
                    name: (first & tag::NAME != 0).then(|| input.name()).transpose()?,
                    world: (first & tag::WORLD != 0).then(|| input.name()).transpose()?,
                    online: (first & tag::ONLINE != 0).then(|| input.uint()).transpose()?,
                    spool_age_ms: (first & tag::SPOOL_AGE != 0).then(|| input.uint()).transpose()?,
                    dropped: (first & tag::DROPPED != 0).then(|| input.uint()).transpose()?,
                    actions: record_type == tag::ACTIONS_HEARTBEAT,
                })),
                tag::ERASE => {
                    // The name to be erased may be among those that are remembered.
                    *self = Self::default();
                    Event::Erase(serde_json::from_str(input.str()?).map_err(DecodeError::damaged)?)
                }
                tag::DATASET => Event::Dataset(Box::new(self.record(input, first, time_ms, &header)?)),
                // The checksum holds, so this is what its writer meant.
                unknown => return Err(DecodeError::Newer(format!("it has a record of the unknown type {unknown}"))),
            };
            records.push(Indexed { index, event });
        }
        Ok(Batch { header, movers, records })
    }

    fn record(
        &mut self,
        input: &mut Cursor,
        first: u8,
        time_ms: i64,
        header: &BatchHeader,
    ) -> Result<DatasetEvent, DecodeError> {
        let (has, dataset) = (|bit: u8| first & bit != 0, DatasetId::named(input.str()?)?);
        let (instance, surface) = (intern(&mut self.instances, input)?, intern(&mut self.surfaces, input)?);
        let mut name = || match input.rest() {
            [0, ..] => input.name_if_any(),
            _ => intern(&mut self.players, input).map(Some),
        };
        let (player, other, payload) = (name()?, name()?, input.bytes()?.into());
        let tick =
            has(tag::TICK).then(|| Tick::new(input.uint()?).ok_or_else(|| out_of_range("game time"))).transpose()?;
        let location = has(tag::POINT).then(|| Location::read(input, has(tag::AREA))).transpose()?;
        let delivery = Delivery {
            backfill: header.backfill.as_ref().map(|id| BackfillKey::of(id, &instance)),
            twin: if has(tag::TWIN) { input.count(u32::MAX as usize)? as u32 } else { 0 },
            is_dated_on_arrival: has(tag::DATED_ON_ARRIVAL),
        };
        let record = DatasetRecord { time_ms, tick, location, player, other, payload, delivery };
        Ok(DatasetEvent { dataset, instance, surface, record })
    }
}

fn header(input: &mut Cursor) -> Result<BatchHeader, DecodeError> {
    let flags = input.byte()?;
    let accepted_ms = input.int()?;
    if !(0..=MAX_TIME_MS).contains(&accepted_ms) {
        return Err(out_of_range("time of acceptance"));
    }
    let backfill = (flags & flag::BACKFILL != 0).then(|| input.name()).transpose()?;
    let retry = match flags & flag::RETRY {
        0 => None,
        _ => Some(Retry {
            producer: input.name()?,
            sequence: input.uint()?,
            fingerprint: (flags & flag::FINGERPRINT != 0).then(|| crate::fingerprint::read(input)).transpose()?,
        }),
    };
    let mut skews = Vec::new();
    for _ in 0..if flags & flag::SKEWS == 0 { 0 } else { input.uint()? } {
        let (instance, ahead_ms) = (input.name()?, input.int()?.clamp(-MAX_TIME_MS, MAX_TIME_MS));
        skews.push((instance, Skew { ahead_ms, is_corrected: input.byte()? != 0 }));
    }
    Ok(BatchHeader { accepted_ms, backfill, verbatim: flags & flag::VERBATIM != 0, retry, skews })
}

fn read_game_time(input: &mut Cursor, first: u8, last: &mut i64) -> Result<GameTime, DecodeError> {
    if first & (tag::TICK | tag::SECOND) == 0 {
        return Ok(GameTime::Unknown);
    }
    *last = last.saturating_add(input.int()?);
    let game_time = match first & tag::TICK {
        0 => u32::try_from(*last).ok().map(GameTime::Second),
        _ => Tick::new(*last as u64).map(GameTime::Tick),
    };
    game_time.ok_or_else(|| out_of_range("game time"))
}

fn read_place(input: &mut Cursor, first: u8, last: &mut [i64; 2]) -> Result<[f64; 2], DecodeError> {
    let place = if first & tag::FLOATS == 0 {
        *last = [last[0].saturating_add(input.int()?), last[1].saturating_add(input.int()?)];
        last.map(|value| value as f64 / SUBTILES)
    } else {
        [f64::from_le_bytes(input.array()?), f64::from_le_bytes(input.array()?)]
    };
    if place.iter().all(|value| STORED_COORDINATES.contains(value)) {
        Ok(place)
    } else {
        Err(out_of_range("coordinate"))
    }
}

/// Like [`intern`], for a name that is usually the same as the one `before`.
fn repeated<T>(before: Option<&T>, known: &mut Known<T>, input: &mut Cursor) -> Result<T, DecodeError>
where
    T: AsRef<str> + Clone + FromStr<Err = NameError>,
{
    let mut after = input.clone();
    match before {
        Some(before) if before.as_ref().as_bytes() == after.bytes()? => {
            *input = after;
            Ok(before.clone())
        }
        _ => intern(known, input),
    }
}

fn intern<T>(known: &mut Known<T>, input: &mut Cursor) -> Result<T, DecodeError>
where
    T: AsRef<str> + Clone + FromStr<Err = NameError>,
{
    let mut again = input.clone();
    if let Some(name) = known.get(input.bytes()?) {
        return Ok(name.clone());
    }
    if known.len() >= REMEMBERED_NAMES {
        known.clear();
    }
    let name: T = again.name()?;
    known.insert(name.as_ref().as_bytes().into(), name.clone());
    Ok(name)
}

fn out_of_range(what: &str) -> DecodeError {
    DecodeError::damaged(format_args!("a {what} is out of range"))
}
