//! Which zones' alerts do not get through, for the status.

use std::{collections::BTreeMap, sync::Arc};

use spoor_bus::fleet::{WebhookState, WebhookTrouble};
use spoor_zones::Zone;

use super::{
    lane::WebhookId,
    outbox::{LOSS_LASTS_MS, Outbox},
};

/// One for each webhook and instance, since a caller may be limited by instance. A trouble ends with the last zone
/// that has its webhook.
pub fn troubles(outbox: &Outbox, zones: &[Arc<Zone>], now_ms: i64) -> Vec<WebhookTrouble> {
    let failing = outbox.lanes.iter().filter_map(|(id, lane)| Some((*id, lane.trouble(now_ms)?)));
    let failing = BTreeMap::from_iter(failing);
    if failing.is_empty() && outbox.given_up.is_empty() && outbox.losses.is_empty() {
        return Vec::new();
    }
    let mut waiting = BTreeMap::<_, u64>::new();
    for queued in outbox.lanes.values().flat_map(|lane| lane.queue.iter().chain(&lane.sent)) {
        *waiting.entry(queued.alert.zone.as_str()).or_default() += 1;
    }
    let mut troubles = BTreeMap::new();
    for zone in zones {
        let Some(id) = zone.webhook.as_ref().map(WebhookId::of) else { continue };
        let loss = outbox.losses.get(&zone.name).filter(|loss| loss.webhook.is_none_or(|of| of == id));
        let dropped = loss.filter(|loss| now_ms - loss.latest_ms < LOSS_LASTS_MS).map_or(0, |loss| loss.count);
        let waiting = waiting.get(zone.name.as_str()).copied().unwrap_or(0);
        let state = match failing.get(&id) {
            _ if outbox.given_up.contains(&id) => WebhookState::GivenUp,
            Some(outcome) if waiting > 0 => WebhookState::Failing(outcome.to_string()),
            _ if dropped > 0 => WebhookState::Lossy,
            _ => continue,
        };
        let (instance, name) = (zone.instance.clone(), zone.name.as_str().to_owned());
        let first =
            WebhookTrouble { instance, zone: name.clone(), zones: 0, state: state.clone(), waiting: 0, dropped: 0 };
        let trouble = troubles.entry((zone.instance.clone(), id)).or_insert(first);
        trouble.zone = name.min(trouble.zone.clone());
        trouble.state = state.min(trouble.state.clone());
        trouble.zones += 1;
        trouble.waiting += waiting;
        trouble.dropped += dropped;
    }
    troubles.into_values().collect()
}
