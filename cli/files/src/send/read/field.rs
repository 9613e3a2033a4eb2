//! The fields of an event, and the names that people give them.

use serde::{Deserialize, Serialize};

/// No known name is longer.
const MAX_NAME_BYTES: usize = 20;

/// What a local time that is spread over columns is made of.
pub const TIME_PARTS: [&str; 6] = ["year", "month", "day", "hour", "minute", "second"];

/// What a column or a key holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Field {
    Type,
    Kind,
    Player,
    Instance,
    Surface,
    X,
    Y,
    Tick,
    Sec,
    /// Wall time whose name says that it is in milliseconds.
    TimeMs,
    /// Wall time in any form, or the time of day that goes with `Date`.
    Time,
    /// Wall time whose name says that it is in UTC.
    TimeUtc,
    Date,
    InstanceName,
    World,
    /// Game time in milliseconds. Only `--column` names it.
    Ms,
    /// Wall time in microseconds or nanoseconds. Only `--column` names it.
    TimeFine,
    /// Local time as a spreadsheet's day number. Only `--column` names it.
    Days,
    /// One of the [`TIME_PARTS`], by its place. Only `--column` names it.
    Part(usize),
}

impl Field {
    /// The field that goes by `name`, whatever its letter case, spacing, punctuation and note in brackets.
    pub fn named(name: &str) -> Option<Self> {
        Self::spelled(name).or_else(|| {
            let (stem, note) = split_note(name)?;
            let note = note.to_ascii_lowercase();
            let says = |words: &[&str]| note.split(|it: char| !it.is_alphabetic()).any(|word| words.contains(&word));
            let is_ms = says(&["ms", "msec", "millis", "milliseconds"]);
            match Self::spelled(stem)? {
                Self::Time | Self::TimeUtc if is_ms => Some(Self::TimeMs),
                Self::Time if says(&["tick", "ticks"]) => Some(Self::Tick),
                Self::Sec | Self::Tick if is_ms => None,
                field => Some(field),
            }
        })
    }

    /// The field that the API itself knows by exactly this key.
    pub fn of_api_key(key: &str) -> Option<Self> {
        Self::spelled(key).filter(|field| field.key() == key || matches!(key, "player_name" | "instance_id"))
    }

    fn spelled(name: &str) -> Option<Self> {
        let mut letters = [0; MAX_NAME_BYTES];
        let mut length = 0;
        for letter in name.chars().filter(|letter| letter.is_alphanumeric()) {
            *letters.get_mut(length)? = u8::try_from(letter).ok()?.to_ascii_lowercase();
            length += 1;
        }
        Some(match &letters[..length] {
            b"type" | b"event" | b"eventtype" => Self::Type,
            b"kind" => Self::Kind,
            b"player" | b"playerid" | b"playername" | b"username" => Self::Player,
            b"instance" | b"instanceid" => Self::Instance,
            b"surface" | b"surfacename" | b"planet" => Self::Surface,
            b"x" | b"posx" | b"xpos" | b"positionx" | b"xposition" | b"xtiles" => Self::X,
            b"y" | b"posy" | b"ypos" | b"positiony" | b"yposition" | b"ytiles" => Self::Y,
            b"tick" | b"ticks" | b"gametick" => Self::Tick,
            b"sec" | b"secs" | b"second" | b"seconds" | b"gamesec" | b"gameseconds" => Self::Sec,
            b"timems" | b"timestampms" | b"unixms" | b"epochms" => Self::TimeMs,
            b"time" | b"timestamp" | b"ts" | b"datetime" | b"unixtime" | b"epoch" | b"walltime" | b"localtime" => {
                Self::Time
            }
            b"timeutc" | b"utctime" | b"timestamputc" | b"datetimeutc" | b"utc" => Self::TimeUtc,
            b"date" => Self::Date,
            b"instancename" => Self::InstanceName,
            b"worldid" => Self::World,
            _ => return None,
        })
    }

    /// Its key in the API.
    pub fn key(self) -> &'static str {
        match self {
            Self::Type => "type",
            Self::Kind => "kind",
            Self::Player => "playerId",
            Self::Instance => "instanceId",
            Self::Surface => "surface",
            Self::X => "x",
            Self::Y => "y",
            Self::Tick | Self::Ms => "tick",
            Self::Sec => "sec",
            Self::TimeMs | Self::Time | Self::TimeUtc | Self::TimeFine | Self::Date => "timeMs",
            Self::Days | Self::Part(_) => "timeMs",
            Self::InstanceName => "instanceName",
            Self::World => "worldId",
        }
    }

    pub fn is_wall_time(self) -> bool {
        self.key() == Self::TimeMs.key()
    }

    pub fn is_game_time(self) -> bool {
        matches!(self, Self::Tick | Self::Sec | Self::Ms)
    }

    /// Whether it holds free text.
    pub fn is_name(self) -> bool {
        matches!(self, Self::Player | Self::Instance | Self::Surface | Self::InstanceName | Self::World)
    }
}

/// The API's key for the layer of a chunk that goes by `name`. In any other event, the name means nothing.
pub fn layer_named(name: &str) -> Option<&'static str> {
    ["colors", "blocked"].into_iter().find(|key| key.eq_ignore_ascii_case(name.trim()))
}

/// The key for a column that says where a row of an export belongs.
pub fn leg_key(name: &str) -> Option<&'static str> {
    ["sessionId", "leg"].into_iter().find(|key| key.eq_ignore_ascii_case(&plain(name)))
}

/// A name without its letter case, spacing and punctuation.
pub fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// `Time (local)` as `Time ` and `local`.
pub fn split_note(name: &str) -> Option<(&str, &str)> {
    let (stem, rest) = name.split_once(['(', '['])?;
    Some((stem, rest.split([')', ']']).next()?.trim()))
}
