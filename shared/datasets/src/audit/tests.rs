use spoor_privacy::{Directive, Erasure};

use super::*;
use crate::Records;

fn erasing(ordered_ms: i64) -> Directive {
    let player = Some(NameHash::of("ada"));
    Directive::Erase(Erasure { number: 1, ordered_ms, player, instance: None, surface: None, window: Window::ALL })
}

#[test]
fn an_erased_player_has_no_name_in_any_entry_and_a_hash_only_in_later_ones() {
    let mut directives = Directives::default();
    let at = |time_ms| Draft { time_ms, player: "ADA".parse().ok(), ..Draft::default() };
    let hash = |record: &DatasetRecord, directives: &Directives| Entry::of(record, directives).unwrap().player_hash;
    assert_eq!(at(100).record(&directives).other, "ada".parse().ok());

    directives.apply(erasing(100));
    let [before, after] = [100, 101].map(|time_ms| at(time_ms).record(&directives));
    assert_eq!([&before.other, &after.other], [&None; 2]);
    assert_eq!([&before, &after].map(|it| hash(it, &directives)), [None, Some(NameHash::of("ada"))]);

    directives.apply(erasing(200));
    assert_eq!(hash(&after, &directives), None);
}

#[test]
fn an_entry_that_is_too_large_gives_up_its_longest_values() {
    let mut draft = Draft::default();
    draft.entry.parameters.extend((0..20).map(|number| (number.to_string(), Some("\"".repeat(255)))));
    draft.entry.parameters.insert("x".into(), Some("12".into()));
    let record = draft.record(&Directives::default());
    assert!(record.payload.len() <= DatasetRecord::MAX_PAYLOAD_BYTES);
    assert_eq!(Entry::of(&record, &Directives::default()).unwrap().parameters["x"].as_deref(), Some("12"));
}

#[test]
fn the_golden_object_of_version_1_opens() {
    let lookup = Entry {
        nonce: 7,
        name: Some("Mo".into()),
        token_id: Some("tok_1".into()),
        method: "GET".into(),
        route: "/v1/paths".into(),
        parameters: [("instance".into(), Some("7".into())), ("player".into(), None)].into(),
        status: 200,
        player_in: Some("player".into()),
        ..Entry::default()
    };
    let expected = [
        (1_790_000_000_000, "Ada".parse().ok(), lookup.clone()),
        (1_790_000_000_001, None, Entry { player_hash: Some(NameHash::of("bo")), ..lookup.clone() }),
        (1_790_000_000_002, None, Entry { repeats: Some((49, 1_790_000_060_000)), ..lookup }),
        (
            1_790_000_000_002,
            None,
            Entry { method: "GET".into(), route: "/v1/at".into(), status: 401, ..Entry::default() },
        ),
    ];
    let Records { dataset, instance, surface, records } =
        Records::decode(include_bytes!("../../golden/v1.audit.records")).unwrap();
    assert_eq!((dataset, instance.as_str(), surface.as_str()), (DATASET, "spoor:audit", "log"));
    let read = |it: &DatasetRecord| (it.time_ms, it.other.clone(), Entry::of(it, &Directives::default()).unwrap());
    assert_eq!(Vec::from_iter(records.iter().map(read)), expected);
}
