//! The fields of an event, and the names that people give them.

use serde::{Deserialize, Serialize};

/// No known name is longer.
const MAX_NAME_BYTES: usize = 20;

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
}

impl Field {
    /// The field that goes by `name`, whatever its letter case, spacing and punctuation.
    pub fn named(name: &str) -> Option<Self> {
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
            Self::Tick => "tick",
            Self::Sec => "sec",
            Self::TimeMs | Self::Time | Self::TimeUtc | Self::Date => "timeMs",
            Self::InstanceName => "instanceName",
            Self::World => "worldId",
        }
    }

    /// Whether it holds free text.
    pub fn is_name(self) -> bool {
        matches!(self, Self::Player | Self::Instance | Self::Surface | Self::InstanceName | Self::World)
    }
}
