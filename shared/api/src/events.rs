//! `POST /v1/events`: what a producer sends and what it gets back.
//!
//! The event types are for producers and for the description of the API. `spoor-events` reads them: it
//! also takes Clusterio's spellings and tells what is wrong with an event.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spoor_model::Kind;
use utoipa::ToSchema;

/// The route.
pub const PATH: &str = "/v1/events";
/// The header that names a producer whose requests may be repeated safely.
pub const PRODUCER_HEADER: &str = "spoor-producer";
/// The header that numbers a producer's requests.
pub const SEQUENCE_HEADER: &str = "spoor-sequence";
/// The header with the time by the clock that dates a live request's events, in Unix milliseconds, as it is sent.
pub const CLOCK_HEADER: &str = "spoor-clock";
/// The header that names the sender's instance, so that the status can show a request that is refused unread.
pub const INSTANCE_HEADER: &str = "spoor-instance";
/// The header with how long the sender's oldest unsent event has waited, in milliseconds, as the request is sent.
pub const SPOOL_AGE_HEADER: &str = "spoor-spool-age";
/// The header with how many rows the sender has skipped as unreadable since its last request that was answered.
pub const SKIPPED_HEADER: &str = "spoor-skipped";
/// The header that asks for [`Answer::generations`], with the value `true`.
pub const GENERATIONS_HEADER: &str = "spoor-generations";
/// The largest body, after decompression.
pub const MAX_BODY_BYTES: usize = 8 << 20;
/// How far an event's wall time may be ahead of the server's clock.
pub const MAX_AHEAD_MS: i64 = 3_600_000;
/// The most rejections that an answer lists.
pub const MAX_LISTED_REJECTIONS: usize = 10_000;

/// The whole query of a joint request, which carries several posts. Each is a [`PostHead`] on a line, and then its events.
pub const JOINT_QUERY: &str = "joint=true";
/// The largest body of a joint request, before and after decompression.
pub const MAX_JOINT_BYTES: usize = 1 << 20;
/// The most posts in a joint request.
pub const MAX_JOINT_POSTS: usize = 256;
/// Joint requests are written together this often.
pub const BEAT_MS: u64 = 250;

/// The reason for each event that an answer counts as `erased`.
pub const ERASED_REASON: &str = "its player's history has been erased for the time that it is dated, so it is not \
                                 stored; if it is new play, the sender's clock is slow";

/// What became of a request's events.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = EventsAnswer)]
pub struct Answer {
    /// How many events are now durable.
    pub accepted: usize,
    /// The first 10,000 events that were refused, in order.
    pub rejected: Vec<Rejection>,
    /// How many more were refused. Left out when 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub more_rejected: usize,
    /// How many of all that were refused are sound, but of a player and a time that have been erased. Left out when 0.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub erased: usize,
    /// With the header `Spoor-Generations: true`, a text for each instance of the request. When it changes, Spoor needs
    /// that instance's terrain and tags again. One that is not known at the moment is left out.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub generations: BTreeMap<String, String>,
}

impl Answer {
    /// Takes the events that an erasure kept out from among the rejected, since they are no fault of a file's.
    /// Returns the indexes of those that were listed.
    pub fn take_erased(&mut self) -> Vec<usize> {
        let listed = Vec::from_iter(self.rejected.extract_if(.., |it| it.reason == ERASED_REASON).map(|it| it.index));
        self.more_rejected = self.more_rejected.saturating_sub(self.erased.saturating_sub(listed.len()));
        listed
    }
}

/// The line before each post of a joint request. It says what the headers of a plain post do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct PostHead {
    /// The length of the events that follow this line.
    pub bytes: usize,
    /// As `Spoor-Producer`. A request has at most one post of each producer.
    pub producer: String,
    /// As `Spoor-Sequence`.
    pub sequence: u64,
    /// As `Spoor-Instance`.
    pub instance: Option<String>,
    /// As `Spoor-Spool-Age`.
    pub spool_age_ms: Option<u64>,
    /// As `Spoor-Generations`.
    #[serde(default)]
    pub generations: bool,
}

/// What became of a joint request's posts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct JointAnswer {
    /// One for each post, in order.
    pub posts: Vec<PostAnswer>,
    /// A request meets those of other hosts if it is sent this long after this one was, plus any multiple of 250 ms.
    pub next_ms: u64,
}

/// What a post of a joint request would have got alone.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct PostAnswer {
    /// The HTTP status. Its sender moves on only after 200 or 422.
    pub status: u16,
    /// With 200 and 422.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<Answer>,
    /// With any other status: what failed, and what to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// An event that was refused. Sending it again does not help.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Rejection {
    /// Its place among the request's events, from 0. Blank lines do not count.
    pub index: usize,
    /// The field at fault and its limit.
    pub reason: String,
}

/// An event as a producer writes it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
#[expect(missing_docs, reason = "each one's type describes it")]
pub enum Posted {
    SessionEnd(SessionEnd),
    InstanceStop(InstanceStop),
    Heartbeat(Heartbeat),
    Chunk(Chunk),
    Action(Action),
    Tag(Tag),
    #[serde(untagged)]
    Position(Position),
}

/// Where a player was. It needs no `type`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = PositionEvent)]
pub struct Position {
    /// The player's name: 1 to 255 bytes without control characters. Also spelled `player_name`.
    pub player_id: String,
    /// 1 to 64 bytes, or an integer. Also spelled `instance_id`. Defaults to the parameter `instance`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
    /// 1 to 255 bytes without control characters.
    pub surface: String,
    /// Tiles east.
    #[schema(minimum = -8388607, maximum = 8388607)]
    pub x: f64,
    /// Tiles south.
    #[schema(minimum = -8388607, maximum = 8388607)]
    pub y: f64,
    /// Game time, at 60 ticks a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick: Option<u64>,
    /// Game time in seconds, if there is no `tick`. Samples that share a whole second are spread over it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sec: Option<f64>,
    /// Unix milliseconds, from the year 2000 to an hour ahead. Without it, the event is dated back by game time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_ms: Option<i64>,
    /// `camera` for where the player is looking in remote view, or `player`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub kind: Option<Kind>,
}

/// Ends a player's sessions on an instance.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = SessionEndEvent)]
pub struct SessionEnd {
    /// The player's name.
    pub player_id: String,
    /// Defaults to the parameter `instance`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
    /// Wall time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_ms: Option<i64>,
    /// `camera` ends the camera's session alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub kind: Option<Kind>,
}

/// Ends every session on an instance.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = InstanceStopEvent)]
pub struct InstanceStop {
    /// Defaults to the parameter `instance`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
    /// Wall time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_ms: Option<i64>,
}

/// Tells "nobody was there" from "nothing was recorded".
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = HeartbeatEvent)]
pub struct Heartbeat {
    /// Defaults to the parameter `instance`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
    /// Wall time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_ms: Option<i64>,
    /// What people call the instance.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_name: Option<String>,
    /// A new one means that the map was reset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub world_id: Option<String>,
    /// Players connected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub online: Option<u32>,
    /// The age of the oldest event that the producer has yet to send.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spool_age_ms: Option<u64>,
    /// Events that the producer had to discard.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped: Option<u64>,
    /// `true` while the producer records actions. Otherwise that time is a gap in answers about them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actions: Option<bool>,
}

/// Something that a player did. It opens no session.
#[derive(Debug, Clone, Default, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ActionEvent)]
pub struct Action {
    /// Who did it: 1 to 255 bytes without control characters.
    pub player_id: String,
    /// Defaults to the parameter `instance`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
    /// 1 to 255 bytes without control characters.
    pub surface: String,
    /// A lower-case word. `mined`, `deconstructed` and `destroyed` are removals.
    #[schema(pattern = "^[a-z][a-z0-9_-]{0,31}$")]
    pub action: String,
    /// What it was done to: 1 to 200 bytes without control characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// To how many, and 1 by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 1, maximum = 1000000)]
    pub count: Option<u32>,
    /// Tiles east, kept to 1/256.
    #[schema(minimum = -8388607, maximum = 8388607)]
    pub x: f64,
    /// Tiles south, kept to 1/256.
    #[schema(minimum = -8388607, maximum = 8388607)]
    pub y: f64,
    /// Left, top, right and bottom, within the limits of `x` and `y`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub area: Option<[f64; 4]>,
    /// The player who last touched the target.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// It was done from remote view.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<bool>,
    /// Game time, at 60 ticks a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick: Option<u64>,
    /// Wall time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_ms: Option<i64>,
}

/// Adds, edits, moves or removes a tag on the game's map. Of the events of one tag, the latest counts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = TagEvent)]
pub struct Tag {
    /// Defaults to the parameter `instance`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
    /// 1 to 255 bytes without control characters.
    pub surface: String,
    /// Tells it from the surface's other tags: 1 to 128 bytes without control characters. Only `all` goes without.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag_id: Option<String>,
    /// Tiles east, kept to 1/256. Only a removal goes without.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = -8388607, maximum = 8388607)]
    pub x: Option<f64>,
    /// Tiles south, likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = -8388607, maximum = 8388607)]
    pub y: Option<f64>,
    /// Up to 1,000 bytes, with the game's rich text. Empty by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Such as `item/iron-plate`: up to 200 bytes without control characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub icon: Option<String>,
    /// Who made this change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub player_id: Option<String>,
    /// It removes the tag.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed: Option<bool>,
    /// With `removed`, it removes every tag of the surface. Follow it with those that exist, at the same time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub all: Option<bool>,
    /// `true` if the tag is only stated again, and `playerId` is whoever edited it last. The name of a player who has
    /// been erased is then left out, whenever that was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub existing: Option<bool>,
    /// Game time, at 60 ticks a second.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tick: Option<u64>,
    /// Wall time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_ms: Option<i64>,
}

/// 32 × 32 tiles of the charted world. Of those in one place, the latest counts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ChunkEvent)]
pub struct Chunk {
    /// Defaults to the parameter `instance`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_id: Option<String>,
    /// Defaults to the world that the instance's heartbeats give for the chunk's time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub world_id: Option<String>,
    /// 1 to 255 bytes without control characters.
    pub surface: String,
    /// Chunks east.
    #[schema(minimum = -262144, maximum = 262143)]
    pub x: i32,
    /// Chunks south.
    #[schema(minimum = -262144, maximum = 262143)]
    pub y: i32,
    /// Little-endian RGB565, row by row, deflated with zlib and in base64.
    pub colors: String,
    /// Likewise a bit for each tile, highest first, that is set where a rail cannot be built.
    /// Without it, the obstacles that were known stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked: Option<String>,
    /// Wall time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_ms: Option<i64>,
}
