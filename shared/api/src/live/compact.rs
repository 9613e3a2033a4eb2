//! `GET /v1/live?format=compact`: the text messages of that socket, and the numbers in its binary frames.
//! `docs/formats.md` gives their layout.

use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, Surface};
use utoipa::ToSchema;

/// Places are whole numbers of these, as they are in the game.
pub const STEPS_PER_TILE: f64 = 256.0;

/// The bits of a message's first byte.
pub mod flags {
    /// The frame is of the roster, and not of positions.
    pub const ROSTER: u8 = 1;
    /// The frame replaces all that the viewer knew of its kind.
    pub const SNAPSHOT: u8 = 2;
    /// The frame goes on in the next message.
    pub const MORE: u8 = 4;
    /// A second time follows, since when something may be missing.
    pub const STALE: u8 = 8;
}

/// The number that a record begins with.
pub mod record {
    /// The instance and surface of the names that follow in this message.
    pub const PLACE: u64 = 0;
    /// A name that enters the roster.
    pub const JOINED: u64 = 1;
    /// A name that leaves it.
    pub const LEFT: u64 = 2;
    /// A number, and the name that it stands for from now on.
    pub const NAMED: u64 = 3;
    /// A number whose player is no longer in view.
    pub const GONE: u64 = 4;
    /// A position begins with this plus its player's number.
    pub const FIRST_POSITION: u64 = 8;
}

/// A text message from a viewer.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase", deny_unknown_fields)]
#[schema(as = CompactLiveRequest)]
pub enum Request {
    /// Says all that is to be sent from now on. What it adds or changes brings a snapshot, and the rest carries on.
    Watch {
        /// Who is online where, on every instance that the viewer may see.
        #[serde(default)]
        roster: bool,
        /// The positions on the instance with this id. A display name is not looked up.
        #[schema(value_type = Option<String>)]
        instance: Option<InstanceId>,
        /// With `instance`, only those on this surface.
        #[schema(value_type = Option<String>)]
        surface: Option<Surface>,
    },
    /// Asks for a `pong`.
    Ping,
}

impl Request {
    /// Reads a message, or says what to tell the viewer.
    pub fn parse(text: &str) -> Result<Self, String> {
        match serde_json::from_str(text).map_err(|error| format!("a message must be a `watch` or a `ping`: {error}"))? {
            Self::Watch { instance: None, surface: Some(_), .. } => Err("`surface` needs an `instance`".into()),
            request => Ok(request),
        }
    }
}

/// A text message from the server. Each request gets one, in order.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
#[schema(as = CompactLiveAnswer)]
pub enum Answer {
    /// The frames after this are those of the `watch`.
    #[serde(rename_all = "camelCase")]
    Watching {
        /// The server's clock, less the viewer's delay.
        now_ms: i64,
    },
    /// The answer to a `ping`.
    #[serde(rename_all = "camelCase")]
    Pong {
        /// The server's clock, less the viewer's delay.
        now_ms: i64,
    },
    /// The message was refused, and what was being watched carries on.
    Error {
        /// What was wrong with it.
        message: String,
    },
}
