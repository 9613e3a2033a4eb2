//! The outbox, with a made-up clock and made-up answers.

use spoor_zones::{Alert, Webhook};

use super::{
    answer::{Answer, Outcome},
    lane::WebhookId,
    message::tests::{NAMELESS, alert},
    outbox::{Fate, MAX_AGE_MS, MAX_REQUESTS, MAX_WAITING, Outbox, Request, Route},
};

/// Each zone has a webhook of its own, at one host. Its name says the format.
fn webhook(zone: &str) -> Webhook {
    let format = if zone.starts_with("discord") { "discord" } else { "json" };
    Webhook::new(&format!("http://127.0.0.1/{zone}"), Some(format)).unwrap()
}

fn route(alert: &Alert) -> Route {
    Route::To(webhook(alert.zone.as_str()))
}

fn answer(status: u16, wait_ms: i64, is_global: bool) -> Outcome {
    Outcome::Answered(Answer { status: status.try_into().unwrap(), wait_ms, is_global, code: None })
}

fn poll(outbox: &mut Outbox, now_ms: i64) -> Vec<Request> {
    outbox.poll(&route, NAMELESS, now_ms)
}

/// Wakes it as the driver would, and answers so at once. Gives the time and the body of each request.
fn run(outbox: &mut Outbox, from_ms: i64, to_ms: i64, outcome: Outcome) -> Vec<(i64, serde_json::Value)> {
    let (mut now_ms, mut made) = (from_ms, Vec::new());
    while now_ms < to_ms {
        for request in poll(outbox, now_ms) {
            outbox.answered(request.id, outcome, now_ms);
            made.push((now_ms, request.body));
        }
        now_ms = outbox.wake_ms().map_or(to_ms, |wake_ms| wake_ms.max(now_ms));
    }
    made
}

fn with(zones: &[&str]) -> Outbox {
    let mut outbox = Outbox::default();
    (0..).zip(zones).for_each(|(id, zone)| outbox.add(alert(id, zone, "ada"), &route, 0));
    outbox
}

fn fates(outbox: &Outbox) -> Vec<(u64, Fate)> {
    outbox.settled.iter().map(|(alert, fate)| (alert.id.0, *fate)).collect()
}

#[test]
fn a_failing_webhook_gets_the_same_body_ever_less_often_until_the_alert_is_too_old() {
    let mut outbox = with(&["a"]);
    outbox.add(alert(0, "a", "ada"), &route, 0);
    let made = run(&mut outbox, 0, 2 * MAX_AGE_MS, answer(500, 0, false));
    assert!(made.iter().all(|(_, body)| *body == made[0].1));
    let pauses = Vec::from_iter(made.windows(2).map(|pair| pair[1].0 - pair[0].0));
    assert!(
        made[0].0 == 0 && pauses[0] < 1000 && pauses[8..].iter().all(|ms| (29_000..=60_000).contains(ms)),
        "{pauses:?}"
    );
    assert_eq!((fates(&outbox), outbox.wake_ms()), (vec![(0, Fate::TooOld)], None));
    assert_eq!(outbox.losses.values().map(|loss| loss.count).sum::<u64>(), 1);
}

#[test]
fn a_wait_is_obeyed_after_a_refusal_or_a_success_and_a_global_one_by_the_whole_host() {
    for (status, is_global, expected) in
        [(429, false, [1, 9000, 9000].as_slice()), (429, true, &[9000; 3]), (200, false, &[1, 9000])]
    {
        let mut outbox = with(&["a", "a"]);
        assert_eq!(run(&mut outbox, 0, 1, answer(status, 9000, is_global)).len(), 1);
        outbox.add(alert(9, "b", "bo"), &route, 1);
        let made = run(&mut outbox, 1, 60_000, answer(200, 0, false));
        assert_eq!(Vec::from_iter(made.iter().map(|(time_ms, _)| *time_ms)), expected);
    }
}

#[test]
fn a_404_ends_all_requests_until_a_trial_or_another_webhook() {
    let mut outbox = with(&["a", "a"]);
    assert_eq!(run(&mut outbox, 0, 60_000, answer(404, 0, false)).len(), 1);
    outbox.add(alert(2, "a", "ada"), &route, 60_000);
    assert_eq!(fates(&outbox), [0, 1, 2].map(|id| (id, Fate::GivenUp)));

    let changed = |_: &Alert| Route::To(webhook("b"));
    outbox.add(alert(3, "a", "ada"), &changed, 60_000);
    assert_eq!(outbox.poll(&changed, NAMELESS, 60_000).len(), 1);
    outbox.revive(WebhookId::of(&webhook("a")));
    outbox.add(alert(4, "a", "ada"), &route, 60_000);
    assert!(poll(&mut outbox, 60_000).len() == 1 && outbox.losses.is_empty());
}

#[test]
fn each_attempt_asks_again_and_nothing_goes_while_that_cannot_be_answered() {
    let mut outbox = with(&["a", "a"]);
    run(&mut outbox, 0, 1, answer(500, 0, false));
    assert!(outbox.poll(&|_| Route::Hold, NAMELESS, 5000).is_empty() && outbox.waiting() == 2);
    let hiding = |alert: &Alert| if alert.id.0 == 0 { Route::Drop } else { route(alert) };
    assert_eq!(outbox.poll(&hiding, NAMELESS, 6000)[0].body["alertId"], "0000000000000001");
    assert!(fates(&outbox) == [(0, Fate::Withdrawn)] && outbox.losses.is_empty());
}

#[test]
fn a_refused_message_does_not_hold_up_the_next() {
    let made = run(&mut with(&["a", "a"]), 0, 1000, answer(400, 0, false));
    assert_eq!(made[1].1["alertId"], "0000000000000001");
}

#[test]
fn a_slow_webhook_holds_up_no_other_and_makes_the_room_itself() {
    let mut outbox = with(&vec!["slow"; MAX_WAITING]);
    assert_eq!(poll(&mut outbox, 0).len(), 1);
    outbox.add(alert(u64::MAX, "quick", "bo"), &route, 0);
    assert_eq!(Vec::from_iter(poll(&mut outbox, 0).iter().map(|request| &request.body["zone"])), ["quick"]);
    assert_eq!((fates(&outbox), outbox.waiting()), (vec![(1, Fate::NoRoom)], MAX_WAITING));
}

#[test]
fn many_dead_webhooks_leave_room_for_a_sound_one() {
    let zones = Vec::from_iter((0..2 * MAX_REQUESTS).map(|number| format!("dead{number}")));
    let mut outbox = with(&Vec::from_iter(zones.iter().map(String::as_str)));
    assert_eq!(run(&mut outbox, 0, 1, Outcome::TimedOut).len(), zones.len());
    assert_eq!(poll(&mut outbox, 5000).len(), MAX_REQUESTS / 2);
    assert_eq!(outbox.wake_ms(), Some(6000));
    outbox.add(alert(u64::MAX, "sound", "bo"), &route, 5000);
    assert_eq!(poll(&mut outbox, 5000).len(), 1);
}

#[test]
fn a_raid_of_a_minute_becomes_a_few_messages_of_which_the_first_goes_at_once() {
    let (mut outbox, mut made) = (Outbox::default(), Vec::new());
    for id in 0..200 {
        outbox.add(alert(id as u64, "discord", &format!("raider{id}")), &route, id * 300);
        made.extend(run(&mut outbox, id * 300, if id < 199 { (id + 1) * 300 } else { 200_000 }, answer(200, 0, false)));
    }
    let times = Vec::from_iter(made.iter().map(|(time_ms, _)| *time_ms));
    assert_eq!(times, [0, 1000, 3000, 7000, 15_000, 31_000, 51_000, 71_000]);
    assert!(fates(&outbox).iter().filter(|(_, fate)| *fate == Fate::Delivered).count() == 200);
    outbox.add(alert(200, "discord", "straggler"), &route, 200_000);
    assert_eq!(poll(&mut outbox, 200_000).len(), 1);
}
