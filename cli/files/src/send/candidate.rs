//! An event from the input, with the verdict of the validation that the server uses too.
//!
//! An invalid event is still sent, byte for byte, and the server has the last word.

use serde::Deserialize;
use serde_json::{Map, Value};
use spoor_events::{Fault, Field, Valid, Validator, What};
use spoor_model::{EventType, GameTime, InstanceId, Kind, PlayerId, Tick};

/// An action's `type`.
pub const ACTION: &str = "action";
pub const TAG: &str = "tag";

/// Where Clusterio puts an event's fields.
const WRAPPERS: [Field; 2] = [Field::PlayerData, Field::SessionData];

/// A JSON object that is meant as an event.
#[derive(Debug)]
pub struct Candidate {
    /// The line that it starts on, from 1. An event that the command has added has none.
    pub line: Option<u64>,
    pub json: String,
    pub facts: Result<Facts, Fault>,
}

/// The positions of one player's body, or of their camera, on one instance.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Track {
    pub instance: Option<InstanceId>,
    pub player: PlayerId,
    pub camera: bool,
}

/// Where a row of `spoor export`'s CSV belongs.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Leg {
    pub session_id: String,
    leg: Value,
    pub surface: String,
}

impl Leg {
    /// Whether it is the same leg. A number that cannot be read does not break one.
    pub fn continues(&self, other: &Self) -> bool {
        let number = |it: &Self| it.leg.as_u64().or_else(|| it.leg.as_str()?.parse().ok());
        self.session_id == other.session_id && number(self).zip(number(other)).is_none_or(|(a, b)| a == b)
    }
}

/// Between two places, in tiles.
pub fn distance(a: [f64; 2], b: [f64; 2]) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// What it takes to date a valid event and to follow its session.
#[derive(Debug)]
pub struct Facts {
    pub event_type: Option<EventType>,
    pub is_action: bool,
    /// Whether it removes all tags, as a game does when it has loaded a save.
    pub is_fresh_start: bool,
    pub camera: bool,
    /// `None` for the instance that the command supplies.
    pub instance: Option<InstanceId>,
    pub player: Option<PlayerId>,
    pub tick: Option<Tick>,
    /// Whether it is of a player's body, and its game time is only a whole second.
    pub coarse: bool,
    pub time_ms: Option<i64>,
    /// Only a position has one.
    pub place: Option<[f64; 2]>,
    pub leg: Option<Box<Leg>>,
    /// Whether it has a key that the API does not know.
    pub has_other_keys: bool,
}

impl Facts {
    fn of(Valid { event, instance, has_other_keys }: Valid, json: &str) -> Self {
        let camera = matches!(
            event.what,
            What::Position { kind: Kind::Camera, .. } | What::SessionEnd { kind: Kind::Camera, .. }
        );
        let (tick, coarse) = match event.game_time {
            GameTime::Tick(tick) => (Some(tick), false),
            GameTime::Second(second) => (Some(Tick::from_second(second)), !camera),
            GameTime::Unknown => (None, false),
        };
        let player = event.what.players().first().and_then(|name| PlayerId::new(name).ok());
        let time_ms = event.dated.then_some(event.time_ms);
        let place = if let What::Position { x, y, .. } = event.what { Some([x, y]) } else { None };
        let leg = (has_other_keys && json.contains("\"leg\"")).then(|| serde_json::from_str(json).ok()).flatten();
        let event_type = event.what.event_type();
        let is_action = matches!(&event.what, What::Record(record) if record.dataset.event_type() == ACTION);
        let is_fresh_start = matches!(&event.what, What::Record(record) if record.clears());
        Self {
            event_type,
            is_action,
            is_fresh_start,
            camera,
            instance,
            player,
            tick,
            coarse,
            time_ms,
            place,
            leg,
            has_other_keys,
        }
    }

    /// Whether it may have been written after later ticks, as an action or a tag may.
    pub fn may_lag(&self) -> bool {
        self.event_type.is_none() && !self.is_fresh_start
    }

    pub fn is_position(&self) -> bool {
        self.event_type == Some(EventType::Position)
    }
}

impl Candidate {
    pub fn new(line: Option<u64>, json: String, validator: &mut Validator) -> Self {
        let json = super::planets::respelled(json);
        Self { line, facts: validator.check(&json).map(|valid| Facts::of(valid, &json)), json }
    }

    /// Its wall time, if it is valid and has one.
    pub fn time_ms(&self) -> Option<i64> {
        self.facts.as_ref().ok()?.time_ms
    }

    /// Whether it is a valid action.
    pub fn is_action(&self) -> bool {
        self.facts.as_ref().is_ok_and(|facts| facts.is_action)
    }

    /// Its place, if it is a valid position.
    pub fn place(&self) -> Option<[f64; 2]> {
        self.facts.as_ref().ok()?.place
    }

    /// The track that it belongs to or ends, if it is valid and names a player.
    pub fn track(&self) -> Option<Track> {
        let Facts { instance, player, camera, .. } = self.facts.as_ref().ok()?;
        Some(Track { instance: instance.clone(), player: player.clone()?, camera: *camera })
    }

    /// Corrects the wall time of a valid event.
    pub fn move_to(&mut self, time_ms: i64) {
        if self.time_ms().is_some_and(|own_ms| own_ms != time_ms)
            && let Some(event) = self.stamped(time_ms, None)
            && let Ok(facts) = &mut self.facts
        {
            (self.json, facts.time_ms) = (Value::Object(event).to_string(), Some(time_ms));
        }
    }

    /// Whether it has a wall time, be it good or bad.
    pub fn is_dated(&self) -> bool {
        self.facts.as_ref().map_or_else(|_| self.mentions(Field::TimeMs), |facts| facts.time_ms.is_some())
    }

    fn mentions(&self, field: Field) -> bool {
        self.json.contains(field.name())
    }

    /// Writes the event on one line.
    pub fn write(&self, out: &mut Vec<u8>) {
        write_on_one_line(&self.json, out);
    }

    /// Writes the event on one line with `time_ms` as its wall time. If its game time followed its old wall time, it
    /// still does. A bad wall time is left for the server to explain.
    pub fn write_at(&self, time_ms: i64, out: &mut Vec<u8>) {
        let is_flat = self.json.contains(':') && !WRAPPERS.into_iter().any(|wrapper| self.mentions(wrapper));
        if is_flat && !self.mentions(Field::TimeMs) {
            write_on_one_line(&self.json[..self.json.len() - 1], out);
            return out.extend_from_slice(format!(",\"timeMs\":{time_ms}}}").as_bytes());
        }
        let tickless = self.facts.as_ref().ok().filter(|facts| facts.is_position() && facts.tick.is_none());
        let tick = tickless.and_then(|facts| facts.time_ms).map(Tick::from_wall_time);
        match self.stamped(time_ms, tick).filter(|_| self.facts.is_ok() || !self.is_dated()) {
            Some(event) => serde_json::to_writer(out, &event).expect("a Vec takes any write"),
            None => self.write(out),
        }
    }

    fn stamped(&self, time_ms: i64, tick: Option<Tick>) -> Option<Map<String, Value>> {
        let mut event = serde_json::from_str(&self.json).ok()?;
        let stamp = |fields: &mut Map<String, Value>| {
            fields.insert(Field::TimeMs.name().into(), time_ms.into());
            fields.extend(tick.map(|tick| (Field::Tick.name().into(), tick.get().into())));
        };
        stamp(&mut event);
        for wrapper in WRAPPERS {
            if let Some(Value::Object(fields)) = event.get_mut(wrapper.name()) {
                stamp(fields);
            }
        }
        Some(event)
    }
}

/// In valid JSON a line break can only be white space.
fn write_on_one_line(json: &str, out: &mut Vec<u8>) {
    out.extend(json.bytes().map(|byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn entry(json: &str) -> Candidate {
        Candidate::new(Some(1), json.into(), &mut Validator::new(1_790_000_000_000))
    }

    fn stamped(json: &str) -> Value {
        let mut out = Vec::new();
        entry(json).write_at(9, &mut out);
        assert!(!out.contains(&b'\n'));
        serde_json::from_slice(&out).unwrap()
    }

    #[test]
    fn clusterios_spellings_are_read() {
        let json = r#"{"instance_id":7,"player_data":{"player_name":"\u00e9","surface":"n","x":1,"y":2,"sec":1.5}}"#;
        let facts = entry(json).facts.unwrap();
        assert_eq!((facts.event_type, facts.tick), (Some(EventType::Position), Tick::new(90)));
        assert_eq!((facts.instance, facts.player), ("7".parse().ok(), "é".parse().ok()));
        let end = entry(r#"{"instance_id":7,"session_data":{"player_name":"a"}}"#);
        assert_eq!(end.facts.unwrap().event_type, Some(EventType::SessionEnd));
    }

    #[test]
    fn an_event_that_will_be_rejected_is_recognised() {
        for flaw in [r#""x":"far""#, r#""x":1e7"#, r#""x":1,"tick":-1"#, r#""x":1,"timeMs":1e15"#, r#""x":1}{"#] {
            assert!(entry(&format!(r#"{{"playerId":"a","surface":"n","y":0,{flaw}}}"#)).facts.is_err(), "{flaw}");
        }
        assert!(entry("[1]").facts.is_err() && entry("{\"a\":}").facts.is_err());
    }

    #[test]
    fn stamping_keeps_everything_else() {
        assert_eq!(stamped("{\"other\":\n[1]}"), json!({"other": [1], "timeMs": 9}));
        assert_eq!(stamped("{ }"), json!({"timeMs": 9}));
        assert_eq!(stamped(r#"{"type":"heartbeat","timeMs":null}"#), json!({"type": "heartbeat", "timeMs": 9}));
        assert_eq!(stamped(r#"{"timeMs":"soon"}"#), json!({"timeMs": "soon"}));
    }

    #[test]
    fn a_new_wall_time_leaves_game_time_as_it_was() {
        let position = r#"{"playerId":"a","surface":"n","x":0,"y":0,"timeMs":1700000002000}"#;
        assert_eq!(stamped(position)["tick"], 102_000_000_120_u64);
    }
}
