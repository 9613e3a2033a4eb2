//! The metrics of delivery. No label tells one webhook from another.

use metrics::{counter, describe_counter, describe_gauge, gauge};
use spoor_bus::fleet::{WebhookState, WebhookTrouble};

use super::{answer::Outcome, outbox::Fate};

const REQUESTS: &str = "spoor_webhook_requests_total";
const DROPPED: &str = "spoor_webhook_dropped_alerts_total";
const WAITING: &str = "spoor_webhook_waiting_alerts";
const TROUBLES: &str = "spoor_webhook_troubles";
const MISSED: &str = "spoor_alerts_missed_total";

/// Starts the counters at 0, so that an alert sees their first increase.
pub fn register() {
    describe_counter!(REQUESTS, "Attempts to post to a webhook, by outcome.");
    describe_counter!(DROPPED, "Alerts that never reached their webhook, by reason.");
    describe_counter!(MISSED, "Messages that left a stream before the zones had judged them.");
    describe_gauge!(WAITING, "Alerts that wait for their webhook.");
    describe_gauge!(TROUBLES, "Zones whose webhook takes no alerts, by state.");
    for outcome in ["delivered", "limited", "gone", "failed"] {
        counter!(REQUESTS, "outcome" => outcome).increment(0);
    }
    for reason in ["too_old", "no_room", "given_up"] {
        counter!(DROPPED, "reason" => reason).increment(0);
    }
    count_missed(0);
    show_waiting(0);
    show_troubles(&[]);
}

pub fn count_request(outcome: Outcome) {
    let outcome = match outcome.status() {
        _ if outcome.is_delivered() => "delivered",
        _ if outcome.is_gone() => "gone",
        Some(429) => "limited",
        _ => "failed",
    };
    counter!(REQUESTS, "outcome" => outcome).increment(1);
}

pub fn count_fate(fate: Fate) {
    let reason = match fate {
        Fate::Delivered | Fate::Withdrawn => return,
        Fate::TooOld => "too_old",
        Fate::NoRoom => "no_room",
        Fate::GivenUp => "given_up",
    };
    counter!(DROPPED, "reason" => reason).increment(1);
}

pub fn count_missed(count: u64) {
    counter!(MISSED).increment(count);
}

pub fn show_waiting(count: usize) {
    gauge!(WAITING).set(count as f64);
}

pub fn show_troubles(troubles: &[WebhookTrouble]) {
    let zones = |is_meant: fn(&WebhookState) -> bool| {
        troubles.iter().filter(|trouble| is_meant(&trouble.state)).map(|trouble| trouble.zones).sum::<u64>() as f64
    };
    gauge!(TROUBLES, "state" => "given_up").set(zones(|state| *state == WebhookState::GivenUp));
    gauge!(TROUBLES, "state" => "failing").set(zones(|state| matches!(state, WebhookState::Failing(_))));
}
