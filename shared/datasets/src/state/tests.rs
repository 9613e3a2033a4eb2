use std::num::NonZeroU64;

use serde_json::{Value, json};
use spoor_model::{BackfillKey, Tick, stable_hash};

use super::*;
use crate::{
    Delivery, Parsed, drop_copies,
    tags::{DATASET, Tag},
};

fn tags() -> &'static dyn Stateful {
    DATASET.state().unwrap()
}

fn record(time_ms: i64, event: &Value) -> DatasetRecord {
    let Parsed { location, payload, .. } = DATASET.read(event.to_string().as_bytes()).unwrap();
    let (other, delivery) = (event["playerId"].as_str().map(|name| name.parse().unwrap()), Delivery::default());
    DatasetRecord { time_ms, tick: None, location, player: None, other, payload: payload.into(), delivery }
}

fn of(time_ms: i64, effect: Effect<'_>) -> DatasetRecord {
    record(time_ms, &tags().example_of(effect))
}

fn in_file(file: u64, record: DatasetRecord) -> DatasetRecord {
    DatasetRecord {
        delivery: Delivery { backfill: NonZeroU64::new(file).map(BackfillKey), ..record.delivery },
        ..record
    }
}

/// As query works it out, from records in the order of their acceptance.
fn state(mut records: Vec<DatasetRecord>, counts: impl Fn(i64) -> bool) -> State {
    records.sort_by_key(|record| record.time_ms);
    drop_copies(DATASET, &mut records);
    let mut state = State::default();
    records.iter().filter(|record| counts(record.time_ms)).for_each(|record| state.apply(tags(), record));
    state
}

fn texts(state: &State) -> BTreeMap<String, String> {
    state.things.values().map(|it| Tag::of(it).unwrap()).map(|tag| (tag.id.into(), tag.text.into())).collect()
}

#[test]
fn the_state_is_that_of_a_replay_whatever_the_order_of_arrival_and_retention_leaves_it_from_its_limit_on() {
    for seed in 0..150_u64 {
        let pick = |what: &str, nth: u64, choices: u64| {
            stable_hash(&[what.as_bytes(), &seed.to_le_bytes(), &nth.to_le_bytes()]) % choices
        };
        let sent = Vec::from_iter((0..60).map(|nth| {
            let id = pick("id", nth, 4).to_string();
            let event = match pick("kind", nth, 12) {
                0 => json!({"removed": true, "all": true}),
                1..5 => json!({"tagId": id, "removed": true}),
                _ => json!({"tagId": id, "x": 0, "y": 0, "text": pick("text", nth, 2).to_string()}),
            };
            (pick("time", nth, 20) as i64, pick("file", nth, 5).saturating_sub(2), event)
        }));
        let records = Vec::from_iter(sent.iter().map(|(time_ms, file, event)| in_file(*file, record(*time_ms, event))));
        let starts = [("a", 2), ("b", 6), ("c", 10), (["a", "b", "d"][pick("world", 0, 3) as usize], 15)];
        let world = |time_ms| starts.iter().rfind(|(_, from_ms)| *from_ms <= time_ms).unwrap_or(&starts[0]).0;
        let worlds = starts.map(|(id, from_ms)| (id.parse().unwrap(), from_ms)).into();
        let fold = Fold { before_ms: pick("limit", 0, 21) as i64, worlds };
        let mut lists = Vec::from_iter(records.chunks(17).map(<[_]>::to_vec));
        fold.apply(tags(), &mut lists);

        for (time_ms, undone) in (0..21).flat_map(|time_ms| [1, 2, 3].map(|undone| (time_ms, undone))) {
            let counts = |own_ms| own_ms <= time_ms && world(own_ms) == world(time_ms);
            let mut replay = BTreeMap::<String, String>::new();
            for moment in (0..20).filter(|moment| counts(*moment)) {
                for (.., event) in sent.iter().filter(|(own_ms, file, _)| *own_ms == moment && *file != undone) {
                    match (event["tagId"].as_str(), event["text"].as_str()) {
                        (Some(id), Some(text)) => _ = replay.insert(id.into(), text.into()),
                        (Some(id), None) => _ = replay.remove(id),
                        (None, _) => replay.clear(),
                    }
                }
            }
            let shown = |mut records: Vec<DatasetRecord>| {
                records.retain(|it| it.delivery.backfill.is_none_or(|key| key.0.get() != undone));
                texts(&state(records, counts))
            };
            assert_eq!(shown(records.clone()), replay, "seed {seed} at {time_ms}");
            assert!(time_ms < fold.before_ms || shown(lists.concat()) == replay, "seed {seed} at {time_ms}, folded");
        }
    }
}

#[test]
fn retention_leaves_nothing_of_what_was_superseded_or_of_a_world_that_is_over() {
    let worlds = vec![("over".parse().unwrap(), 0), ("running".parse().unwrap(), 2)];
    let mut lists = [
        vec![of(1, Effect::Put("z")), of(3, Effect::Put("a")), of(4, Effect::Put("b")), of(5, Effect::Put("c"))],
        vec![of(6, Effect::Put("a")), of(7, Effect::Remove("b")), of(10, Effect::Remove("c"))],
    ];
    Fold { before_ms: 10, worlds }.apply(tags(), &mut lists);
    assert_eq!(Vec::from_iter(lists.iter().flatten().map(|record| record.time_ms)), [5, 6, 10]);
}

#[test]
fn what_is_added_again_on_one_tick_stands_and_a_files_copy_that_is_dated_later_brings_nothing_back() {
    let ticked = |time_ms, effect| DatasetRecord {
        tick: Tick::new(60),
        delivery: Delivery { is_dated_on_arrival: true, ..Delivery::default() },
        ..of(time_ms, effect)
    };
    let (put, removal) = (ticked(1000, Effect::Put("a")), ticked(2000, Effect::Remove("a")));
    let again = ticked(3000, Effect::Put("a"));
    assert_eq!(state(vec![put.clone(), removal.clone(), again.clone()], |_| true).things.len(), 1);

    let mut lists = [vec![put, removal, in_file(1, again)]];
    assert!(state(lists.concat(), |_| true).things.is_empty());
    Fold { before_ms: 2500, worlds: Vec::new() }.apply(tags(), &mut lists);
    assert!(state(lists.concat(), |_| true).things.is_empty());
}

#[test]
fn a_thing_that_is_sent_again_keeps_its_time_and_its_author() {
    let first = record(1, &json!({"tagId": "a", "x": 0, "y": 0, "playerId": "ada"}));
    let again = |x| record(2, &json!({"tagId": "a", "x": x, "y": 0}));
    let after = |again| state(vec![first.clone(), of(2, Effect::Clear), again], |_| true).things["a"].clone();
    assert_eq!([after(again(0)), after(again(1))], [first, again(1)]);
}

#[test]
fn past_the_limit_new_things_are_left_out_and_the_others_can_still_change() {
    let mut state = State::default();
    (0..=State::MAX_THINGS).for_each(|number| state.apply(tags(), &of(1, Effect::Put(&number.to_string()))));
    state.apply(tags(), &record(2, &json!({"tagId": "0", "x": 0, "y": 0})));
    assert_eq!((state.things.len(), state.is_truncated, state.things["0"].time_ms), (State::MAX_THINGS, true, 2));
    state.apply(tags(), &of(3, Effect::Clear));
    assert!(state.things.is_empty() && !state.is_truncated);
}
