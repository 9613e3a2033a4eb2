//! Holds an event's fields to the contract's limits.

use std::{borrow::Cow, fmt::Write, ops::RangeInclusive};

use foldhash::HashMap;
use spoor_api::{events::MAX_AHEAD_MS, time};
use spoor_datasets::{DatasetId, DatasetRecord, Parsed};
use spoor_model::{
    EventType, GameTime, Heartbeat, InstanceId, InstanceName, Kind, MAX_COORDINATE, MAX_TIME_MS, NameError, PlayerId,
    STORED_COORDINATES, Surface, Tick, WorldId,
};
use spoor_terrain::{CHUNK_COORDINATES, Chunk, Inflater, Layer};

use super::{
    Charted, Checked, Fault, Recorded, What,
    fields::{Field, Fields, Value},
    position::Position,
};

/// Checks the events of one request, and numbers their instances.
#[derive(Default)]
pub(crate) struct Checker<'r> {
    default_instance: Option<&'r InstanceId>,
    arrival_ms: i64,
    verbatim: bool,
    pub instances: Vec<InstanceId>,
    numbers: HashMap<InstanceId, usize>,
    /// Reused for instance ids that come as integers.
    digits: String,
    /// Made for the first chunk.
    inflater: Option<Box<Inflater>>,
}

impl<'r> Checker<'r> {
    pub fn new(default_instance: Option<&'r InstanceId>, arrival_ms: i64, verbatim: bool) -> Self {
        Self { default_instance, arrival_ms, verbatim, ..Self::default() }
    }

    /// An event without wall time gets the arrival time for now.
    pub fn check<'a>(&mut self, index: u32, fields: &mut Fields<'a>) -> Result<Checked<'a>, Fault> {
        if let Some(field) = fields.duplicate {
            return Err(Fault::Duplicate(field));
        }
        let instance = self.instance(fields.take(Field::Instance))?;
        let given_ms = self.wall_time(fields)?;
        let time_ms = given_ms.unwrap_or(self.arrival_ms);
        let type_name = text(fields, Field::Type)?;
        let what = match type_name.as_deref().map_or(Some(EventType::default()), |name| name.parse().ok()) {
            None => What::Record(record(type_name.as_deref(), fields)?.into()),
            Some(EventType::Position) => What::Position {
                player: name(fields, Field::Player, PlayerId::check)?,
                surface: name(fields, Field::Surface, Surface::check)?,
                kind: kind(fields)?,
                x: coordinate(fields, Field::X, self.verbatim)?,
                y: coordinate(fields, Field::Y, self.verbatim)?,
            },
            Some(EventType::SessionEnd) => {
                What::SessionEnd { player: name(fields, Field::Player, PlayerId::check)?, kind: kind(fields)? }
            }
            Some(EventType::InstanceStop) => What::InstanceStop,
            Some(EventType::Heartbeat) => {
                What::Heartbeat(heartbeat(fields, &self.instances[instance], time_ms)?.into())
            }
            Some(EventType::Chunk) => What::Chunk(self.chunk(time_ms, fields)?.into()),
        };
        // A chunk may have been charted long ago or just now, so its tick must not date the positions beside it.
        let game_time = if matches!(what, What::Chunk(_)) { GameTime::Unknown } else { game_time(fields)? };
        Ok(Checked { index, instance, time_ms, dated: given_ms.is_some(), game_time, what })
    }

    /// What [`Self::check`] gives for the same text, or `None` if it may have a fault to name.
    #[inline(always)]
    pub fn position<'a>(&mut self, index: u32, position: &Position<'a>) -> Option<Checked<'a>> {
        let name =
            |name: Option<&'a str>, limit| name.filter(|name| (1..=limit).contains(&name.len())).map(Cow::Borrowed);
        let coordinate = |tiles: Option<f64>| tiles.filter(|tiles| tiles.abs() <= MAX_COORDINATE);
        let what = What::Position {
            player: name(position.player, PlayerId::MAX_BYTES)?,
            surface: name(position.surface, Surface::MAX_BYTES)?,
            kind: position.kind.unwrap_or_default(),
            x: coordinate(position.x)?,
            y: coordinate(position.y)?,
        };
        let game_time = match position.tick {
            Some(tick) => GameTime::Tick(Tick::new(tick)?),
            None => GameTime::Unknown,
        };
        let time_ms = match position.time_ms {
            Some(given) => Some(given as i64).filter(|ms| time::SENSIBLE_MS.contains(ms) && *ms <= self.latest_ms())?,
            None => self.arrival_ms,
        };
        let id = position.instance.or(self.default_instance.map(InstanceId::as_str))?;
        let instance = match self.instances.last() {
            Some(last) if last.as_str() == id => self.instances.len() - 1,
            _ => self.instance(Value::Text(id.into())).ok()?,
        };
        Some(Checked { index, instance, time_ms, dated: position.time_ms.is_some(), game_time, what })
    }

    fn latest_ms(&self) -> i64 {
        MAX_TIME_MS.min(self.arrival_ms + MAX_AHEAD_MS)
    }

    fn chunk(&mut self, time_ms: i64, fields: &mut Fields<'_>) -> Result<Charted, Fault> {
        let surface = text(fields, Field::Surface)?.ok_or(Fault::Missing(Field::Surface))?;
        let surface = Surface::new(&surface).map_err(|error| Fault::Name(Field::Surface, error))?;
        let (x, y) = (chunk_coordinate(fields, Field::X)?, chunk_coordinate(fields, Field::Y)?);
        let inflater = self.inflater.get_or_insert_default();
        let mut layer = |field, layer| match text(fields, field)? {
            Some(text) => inflater.check(layer, &text).map(Some).map_err(|error| Fault::Layer(field, error)),
            None => Ok(None),
        };
        let colors = layer(Field::Colors, Layer::Colors)?.ok_or(Fault::Missing(Field::Colors))?;
        let chunk = Chunk { x, y, time_ms, colors, blocked: layer(Field::Blocked, Layer::Blocked)? };
        Ok(Charted { world: world(fields)?, surface, chunk })
    }

    fn instance(&mut self, value: Value<'_>) -> Result<usize, Fault> {
        let id = match id(&value, Field::Instance, &mut self.digits)? {
            Some(id) => id,
            None => self.default_instance.ok_or(Fault::NoInstance)?.as_str(),
        };
        if let Some(number) = self.numbers.get(id) {
            return Ok(*number);
        }
        let id = InstanceId::new(id).map_err(|error| Fault::Name(Field::Instance, error))?;
        self.numbers.insert(id.clone(), self.instances.len());
        self.instances.push(id);
        Ok(self.instances.len() - 1)
    }

    fn wall_time(&self, fields: &mut Fields<'_>) -> Result<Option<i64>, Fault> {
        let given = number(fields, Field::TimeMs, f64::MIN..=f64::MAX)?;
        match given.map(time::millis).transpose().map_err(Fault::NotMillis)? {
            Some(time_ms) if time_ms > self.latest_ms() => Err(Fault::Ahead((time_ms - self.arrival_ms) / 1000)),
            time_ms => Ok(time_ms),
        }
    }
}

fn record<'a>(type_name: Option<&str>, fields: &mut Fields<'a>) -> Result<Recorded<'a>, Fault> {
    let dataset = DatasetId::all().find(|it| Some(it.event_type()) == type_name).ok_or(Fault::Invalid(Field::Type))?;
    let (surface, player) = (name(fields, Field::Surface, Surface::check)?, text(fields, Field::Player)?);
    player.iter().try_for_each(|player| PlayerId::check(player)).map_err(|error| Fault::Name(Field::Player, error))?;
    if player.is_none() && dataset.needs_player() {
        return Err(Fault::Missing(Field::Player));
    }
    let Parsed { location, other, payload, is_restated } = dataset.read(fields.json).map_err(Fault::of_dataset)?;
    if payload.len() > DatasetRecord::MAX_PAYLOAD_BYTES {
        return Err(Fault::of_dataset(format!("its fields take more than {} bytes", DatasetRecord::MAX_PAYLOAD_BYTES)));
    }
    let (player, other) = match dataset.state() {
        Some(_) => (None, player.and_then(|author| author.parse().ok())),
        None => (player, other),
    };
    Ok(Recorded { dataset, surface, player, other, location, payload, is_restated })
}

fn heartbeat(fields: &mut Fields<'_>, instance: &InstanceId, time_ms: i64) -> Result<Heartbeat, Fault> {
    let name = text(fields, Field::InstanceName)?.as_deref().map(InstanceName::new);
    let world = world(fields)?;
    let actions = match fields.take(Field::Actions) {
        Value::Absent => false,
        Value::Bool(actions) => actions,
        _ => return Err(Fault::Invalid(Field::Actions)),
    };
    let mut count = |field| number(fields, field, 0.0..=f64::MAX).map(|count| count.map(|count| count as u64));
    Ok(Heartbeat {
        instance: instance.clone(),
        time_ms,
        name: name.transpose().map_err(|error| Fault::Name(Field::InstanceName, error))?,
        world,
        online: count(Field::Online)?,
        spool_age_ms: count(Field::SpoolAgeMs)?,
        dropped: count(Field::Dropped)?,
        actions,
    })
}

fn world(fields: &mut Fields<'_>) -> Result<Option<WorldId>, Fault> {
    let world = id(&fields.take(Field::World), Field::World, &mut String::new())?.map(WorldId::new);
    world.transpose().map_err(|error| Fault::Name(Field::World, error))
}

fn chunk_coordinate(fields: &mut Fields<'_>, field: Field) -> Result<i32, Fault> {
    let chunks = number(fields, field, f64::MIN..=f64::MAX).ok().flatten().and_then(whole);
    let chunks = chunks.and_then(|chunks| i32::try_from(chunks).ok());
    chunks.filter(|chunks| CHUNK_COORDINATES.contains(chunks)).ok_or(Fault::ChunkCoordinate(field))
}

#[inline(always)]
fn game_time(fields: &mut Fields<'_>) -> Result<GameTime, Fault> {
    let tick = number(fields, Field::Tick, 0.0..=Tick::MAX.get() as f64)?;
    let second = number(fields, Field::Sec, 0.0..=f64::from(u32::MAX))?;
    Ok(match (tick, second) {
        (Some(tick), _) => GameTime::Tick(Tick::saturating(whole(tick).ok_or(Fault::Invalid(Field::Tick))? as u64)),
        (None, Some(second)) if whole(second).is_some() => GameTime::Second(second as u32),
        (None, Some(second)) => GameTime::Tick(Tick::saturating((second * Tick::PER_SECOND as f64).round() as u64)),
        (None, None) => GameTime::Unknown,
    })
}

#[inline(always)]
fn kind(fields: &mut Fields<'_>) -> Result<Kind, Fault> {
    match text(fields, Field::Kind)?.as_deref() {
        None | Some("player") => Ok(Kind::Player),
        Some("camera") => Ok(Kind::Camera),
        Some(_) => Err(Fault::Invalid(Field::Kind)),
    }
}

#[inline(always)]
fn coordinate(fields: &mut Fields<'_>, field: Field, verbatim: bool) -> Result<f64, Fault> {
    let limits = if verbatim { STORED_COORDINATES } else { -MAX_COORDINATE..=MAX_COORDINATE };
    let Some(tiles) = number(fields, field, limits)? else { return Err(Fault::Missing(field)) };
    Ok(tiles)
}

#[inline(always)]
fn name<'a>(
    fields: &mut Fields<'a>,
    field: Field,
    check: fn(&str) -> Result<(), NameError>,
) -> Result<Cow<'a, str>, Fault> {
    let Some(name) = text(fields, field)? else { return Err(Fault::Missing(field)) };
    check(&name).map_err(|error| Fault::Name(field, error))?;
    Ok(name)
}

#[inline(always)]
fn text<'a>(fields: &mut Fields<'a>, field: Field) -> Result<Option<Cow<'a, str>>, Fault> {
    match fields.take(field) {
        Value::Absent => Ok(None),
        Value::Text(text) => Ok(Some(text)),
        _ => Err(Fault::Invalid(field)),
    }
}

/// A string, or an integer written into `digits`.
fn id<'v>(value: &'v Value<'_>, field: Field, digits: &'v mut String) -> Result<Option<&'v str>, Fault> {
    let integer = match value {
        Value::Absent => return Ok(None),
        Value::Text(text) => return Ok(Some(text)),
        Value::Integer(integer) => Some(*integer),
        Value::Float(number) => whole(*number),
        Value::Bool(_) | Value::Other => None,
    };
    digits.clear();
    let _infallible = write!(digits, "{}", integer.ok_or(Fault::Invalid(field))?);
    Ok(Some(digits))
}

/// Every limit is far below 2⁵³, so a float holds any integer within it exactly.
#[inline(always)]
fn number(fields: &mut Fields<'_>, field: Field, limits: RangeInclusive<f64>) -> Result<Option<f64>, Fault> {
    match fields.take(field) {
        Value::Absent => Ok(None),
        Value::Integer(number) if limits.contains(&(number as f64)) => Ok(Some(number as f64)),
        Value::Float(number) if limits.contains(&number) => Ok(Some(number)),
        _ => Err(Fault::Invalid(field)),
    }
}

/// Lua has only floats, so `7.0` counts as an integer, up to where floats start to skip some.
fn whole(number: f64) -> Option<i64> {
    let integer = number as i64;
    (integer as f64 == number && integer.unsigned_abs() < 1 << 53).then_some(integer)
}
