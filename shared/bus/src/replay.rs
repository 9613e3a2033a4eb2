//! A few seconds of everyone's paths, which fanout plays to the viewers who are kept behind the present. The streams
//! hold only the last minute, so it asks query.

use std::time::Duration;

use futures_util::stream::BoxStream;
use serde::{Deserialize, Serialize};
use spoor_model::{InstanceId, PlayerId, Point, Surface, Window};
use spoor_paths::EndReason;

use crate::{Bus, BusError, Request, subjects};

/// Query may first have to give up on a compactor.
const PATIENCE: Duration = Duration::from_secs(6);

/// Who was where in this time?
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplayQuestion {
    /// The time to play.
    pub window: Window,
    /// `None` for all.
    pub instances: Option<Vec<InstanceId>>,
    /// Further sessions are left out.
    pub max_sessions: usize,
}

/// The bodies of the players who are not hidden.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Replay {
    /// Those in the window, and those that were heard of shortly before it.
    pub sessions: Vec<ReplayedSession>,
    /// It obeys the erasures up to this number.
    pub last_erasure: u64,
    /// A partition's recent play is missing.
    pub partial: bool,
}

/// One player's stay on one surface.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplayedSession {
    /// Whose.
    pub player: PlayerId,
    /// The game server.
    pub instance: InstanceId,
    /// The planet or platform.
    pub surface: Surface,
    /// Its first sample's time.
    pub start_ms: i64,
    /// Its last sample's time and why it was the last. It may be missing if that is after the window.
    pub end: Option<(i64, EndReason)>,
    /// Cut to the window, and in no order. One that ends before the window is its last point alone.
    pub legs: Vec<Vec<Point>>,
}

impl Bus {
    /// Asks one replica of query.
    pub async fn ask_replay(&self, question: &ReplayQuestion) -> Result<Replay, BusError> {
        self.ask_query(subjects::REPLAY, question, PATIENCE).await
    }

    /// This process's share of those questions.
    pub async fn replay_questions(&self) -> Result<BoxStream<'static, (ReplayQuestion, Request)>, BusError> {
        self.shared_questions(subjects::REPLAY, subjects::QUERY_GROUP).await
    }
}
