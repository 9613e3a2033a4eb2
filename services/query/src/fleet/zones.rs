//! Judges whether the zones' alerts get through.

use spoor_api::status::{Trouble, TroubleKind};
use spoor_bus::fleet::{WebhookState, WebhookTrouble};
use spoor_runtime::units::span;

use super::{Terms, survey::Survey, trouble};

/// An outage of the network fails every webhook, and must not bury the other troubles.
const MAX_LISTED: usize = 100;
/// Prometheus's alert has the same limit.
const BEHIND_MS: i64 = 60_000;

pub fn judge(survey: &Survey, terms: &Terms<'_>) -> Vec<Trouble> {
    let mut troubles = Vec::new();
    if survey.zones_lag_ms > BEHIND_MS {
        let problem = format!("It is {} behind, so alerts come late.", span(survey.zones_lag_ms.unsigned_abs()));
        let advice = "After an outage this passes by itself. If it lasts, its log says what it waits for.";
        troubles.push(trouble(TroubleKind::Stream, "alerts", problem, advice));
    }
    if survey.missed > 0 {
        let problem = "Events left their stream before the zones had judged them, so alerts may be missing.";
        let advice = "Keep `spoor alerts` running, or add a replica. A zone's preview on the map shows what it missed.";
        troubles.push(trouble(TroubleKind::Missed, "alerts", problem, advice));
    }
    let mut webhooks = Vec::from_iter(survey.webhooks.iter().filter(|webhook| (terms.sees)(&webhook.instance)));
    webhooks.sort_by_key(|&webhook| (&webhook.state, &webhook.zone));
    // Two replicas tell of one while they hand a partition over.
    webhooks.dedup_by(|a, b| a.zone == b.zone);
    troubles.extend(webhooks.iter().copied().take(MAX_LISTED).map(of_webhook));
    if webhooks.len() > MAX_LISTED {
        let problem = format!("{} more are in trouble.", webhooks.len() - MAX_LISTED);
        troubles.push(trouble(TroubleKind::Webhook, "Webhooks", problem, "Mend those above, and ask again."));
    }
    troubles
}

fn of_webhook(WebhookTrouble { instance, zone, zones, state, waiting, dropped }: &WebhookTrouble) -> Trouble {
    let subject = if *zones > 1 { format!("Zone {zone} and {} more", zones - 1) } else { format!("Zone {zone}") };
    let (mut problem, advice) = match state {
        WebhookState::GivenUp => (
            "Its webhook is gone (404 or 410), so Spoor has given up on it.".into(),
            "Give the zone a new webhook. If this one is back, `spoor zone test` takes it into use again.",
        ),
        WebhookState::Failing(cause) => (
            format!("Its webhook {cause}. Alerts that wait: {waiting}."),
            "Each alert is tried for an hour. Mend the webhook or give the zone another, and check it with `spoor zone test`.",
        ),
        WebhookState::Lossy => (
            "Its webhook was away too long, or too slow.".into(),
            "The map still lists every alert. If the zone fires too often, give it a cooldown.",
        ),
    };
    if *dropped > 0 {
        problem += &format!(" Alerts dropped lately: {dropped}.");
    }
    Trouble { instance_id: Some(instance.clone()), ..trouble(TroubleKind::Webhook, &subject, problem, advice) }
}
