//! What the alerts service tells of webhooks. It holds no part of a URL.

use serde::{Deserialize, Serialize};
use spoor_model::InstanceId;

/// One webhook that does not get the alerts of some zones of one instance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct WebhookTrouble {
    pub instance: InstanceId,
    /// The first of those zones by name, and their number.
    pub zone: String,
    pub zones: u64,
    pub state: WebhookState,
    /// Their alerts that wait, and those that were dropped lately.
    pub waiting: u64,
    pub dropped: u64,
}

/// The worst comes first.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum WebhookState {
    GivenUp,
    /// What it did, as the rest of a sentence that starts with the webhook.
    Failing(String),
    /// It has only lost alerts.
    Lossy,
}
