//! How the services and the senders are doing, as `GET /v1/status` tells it.

mod pulse;
mod roll_call;
mod roster;
mod webhooks;

pub use pulse::{Counts, Pulse, Refusal, Standing};
pub use roll_call::{News, Notice, Replica, Report};
pub use roster::Roster;
pub use webhooks::{WebhookState, WebhookTrouble};
