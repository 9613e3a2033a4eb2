//! Whole bodies, sound and damaged.

use std::borrow::Cow;

use proptest::{prelude::*, test_runner::RngSeed};
use spoor_api::events::{self as api, MAX_LISTED_REJECTIONS};
use spoor_model::{GameTime, Heartbeat, Kind, MAX_COORDINATE, PlayerId, Surface, Tick};

use super::*;

const NOW: i64 = 1_790_000_000_000;
const GOOD: &str =
    r#"{"playerId":"ada","instanceId":"7","surface":"nauvis","x":12.5,"y":-3.25,"tick":15,"timeMs":1789000000009}"#;

/// The indexes of the accepted events and of the rejected ones.
fn outcome(body: impl AsRef<[u8]>) -> (Vec<u32>, Vec<usize>) {
    let Parsed { events, rejections, .. } = parse(body.as_ref(), None, NOW, false);
    (events.iter().map(|event| event.index).collect(), rejections.listed.iter().map(|bad| bad.index).collect())
}

fn only(body: &str) -> (String, Checked<'_>) {
    let mut parsed = parse(body.as_bytes(), Some(&"default".parse().unwrap()), NOW, false);
    assert_eq!((parsed.events.len(), parsed.rejections.listed), (1, vec![]), "{body}");
    let event = parsed.events.remove(0);
    (parsed.instances[event.instance].to_string(), event)
}

/// The sound event with one field set to this JSON text.
fn with(field: &str, value: &str) -> String {
    let mut event: serde_json::Value = serde_json::from_str(GOOD).unwrap();
    event[field] = "?".into();
    event.to_string().replace(r#""?""#, value)
}

fn pretty(json: &str) -> String {
    format!("{:#}", serde_json::from_str::<serde_json::Value>(json).unwrap())
}

/// Checks that `bad` costs only itself, wherever it stands in either form, and that its reason has these words.
#[track_caller]
fn assert_rejected(bad: impl AsRef<[u8]>, words: &str) {
    for place in 0..3 {
        let mut events = [GOOD.as_bytes(); 3];
        events[place] = bad.as_ref();
        for body in [events.join(&b'\n'), [b"[", &events.join(&b',')[..], b"]"].concat()] {
            let parsed = parse(&body, None, NOW, false);
            let [rejection] = &parsed.rejections.listed[..] else { panic!("{words}: {:?}", parsed.rejections) };
            assert_eq!((parsed.events.len(), rejection.index), (2, place), "{words}");
            assert!(rejection.reason.contains(words) && rejection.reason.len() < 200, "{}", rejection.reason);
        }
    }
}

#[test]
fn game_time_that_would_date_an_event_back_by_decades_rejects_it() {
    let at = |sec: u32| format!(r#"{{"playerId":"ada","instanceId":"7","surface":"nauvis","x":0,"y":0,"sec":{sec}}}"#);
    assert_eq!(outcome([at(0), "7".into(), at(1_790_000_000)].join("\n")), (vec![2], vec![0, 1]));
    assert_eq!(outcome([at(0), at(4_000_000_000)].join("\n")), (vec![1], vec![0]));
}

#[test]
fn a_position_keeps_its_values_and_borrows_its_names() {
    let (instance, event) = only(GOOD);
    assert_eq!((instance.as_str(), event.time_ms), ("7", 1_789_000_000_009));
    assert_eq!(event.game_time, GameTime::Tick(Tick::saturating(15)));
    let What::Position { player: Cow::Borrowed("ada"), surface: Cow::Borrowed("nauvis"), kind, x, y } = event.what
    else {
        panic!("{event:?}")
    };
    assert_eq!((kind, x, y), (Kind::Player, 12.5, -3.25));
}

#[test]
fn every_form_of_body_is_read() {
    for body in [
        format!("{GOOD}\n{GOOD}"),
        format!("\u{feff}\r\n{GOOD}\r\n\r\n  \n\u{feff}{GOOD}\r\n"),
        format!("{GOOD}{GOOD}"),
        format!("{GOOD},\n{GOOD},\n"),
        format!("{0}\n{0}", pretty(GOOD)),
        format!("{0},\n{0}", pretty(GOOD)),
        format!("[{GOOD},{GOOD}]"),
        format!("\u{feff} [\n{GOOD},\n{GOOD},\n]\n"),
        format!("[{GOOD}\n,{GOOD}]"),
        pretty(&format!("[{GOOD},{GOOD}]")),
    ] {
        assert_eq!(outcome(&body), (vec![0, 1], vec![]), "{body}");
    }
    assert_eq!(only(&pretty(GOOD)), only(GOOD));
    for empty in ["", " \r\n", "[]", "[\n]", "\u{feff}"] {
        assert_eq!(outcome(empty), (vec![], vec![]), "{empty}");
    }
}

#[test]
fn clusterios_spellings_mean_the_same() {
    let position = r#""player_name":"ada","surface":"nauvis","x":12.5,"y":-3.25,"tick":15,"timeMs":1789000000009"#;
    assert_eq!(only(&format!(r#"{{"instance_id":7,{position}}}"#)), only(GOOD));
    assert_eq!(only(&format!(r#"{{"player_data":{{{position}}},"session_data":null,"instance_id":7.0}}"#)), only(GOOD));
    assert_eq!(
        only(r#"{"instance_id":-7,"session_data":{"player_name":"ada","surface":""}}"#),
        only(r#"{"type":"sessionEnd","instanceId":"-7","playerId":"ada"}"#),
    );
}

#[test]
fn the_events_that_the_api_describes_are_read() {
    let json = |event| serde_json::to_string(&event).unwrap();
    let (player_id, kind) = ("ada".to_owned(), Some(Kind::Camera));
    let position = api::Position { player_id: player_id.clone(), surface: "s".into(), kind, ..Default::default() };
    assert!(matches!(only(&json(api::Posted::Position(position))).1.what, What::Position { kind: Kind::Camera, .. }));
    let end = json(api::Posted::SessionEnd(api::SessionEnd { player_id, kind, ..Default::default() }));
    assert_eq!(only(&end).1.what, What::SessionEnd { player: "ada".into(), kind: Kind::Camera });
    let stop = json(api::Posted::InstanceStop(api::InstanceStop::default()));
    let (instance, stop) = only(&stop);
    assert_eq!((instance.as_str(), stop.what, stop.time_ms), ("default", What::InstanceStop, NOW));

    let heartbeat = json(api::Posted::Heartbeat(api::Heartbeat {
        instance_id: Some("7".into()),
        time_ms: Some(1_789_000_000_009),
        instance_name: Some("Server 12".into()),
        world_id: Some("a81f".into()),
        online: Some(3),
        spool_age_ms: Some(4),
        dropped: Some(5),
        actions: Some(true),
    }));
    let expected = Heartbeat {
        instance: "7".parse().unwrap(),
        time_ms: 1_789_000_000_009,
        name: "Server 12".parse().ok(),
        world: "a81f".parse().ok(),
        online: Some(3),
        spool_age_ms: Some(4),
        dropped: Some(5),
        actions: true,
    };
    assert_eq!(only(&heartbeat).1.what, What::Heartbeat(expected.into()));
}

#[test]
fn game_time_is_as_exact_as_it_was_given() {
    let tick = |ticks| GameTime::Tick(Tick::saturating(ticks));
    for (clocks, expected) in [
        (r#""tick":61,"sec":1"#, tick(61)),
        (r#""tick":61.0"#, tick(61)),
        (r#""sec":1.26"#, tick(76)),
        (r#""sec":2.0,"tick":null"#, GameTime::Second(2)),
        (r#""sec":4294967295"#, GameTime::Second(u32::MAX)),
        (r#""sec":null"#, GameTime::Unknown),
    ] {
        assert_eq!(only(&GOOD.replace(r#""tick":15"#, clocks)).1.game_time, expected, "{clocks}");
    }
}

#[test]
fn values_at_their_limits_are_accepted() {
    for (field, value) in [
        ("x", "8388607".to_owned()),
        ("y", "-8388607".to_owned()),
        ("tick", Tick::MAX.get().to_string()),
        ("timeMs", "946684800000".to_owned()),
        ("timeMs", "1790000000000.25".to_owned()),
        ("timeMs", (NOW + 3_600_000).to_string()),
        ("playerId", format!(r#""{}a""#, r"\u00e9".repeat(127))),
        ("instanceId", format!(r#""{}""#, "i".repeat(64))),
        ("unknown", format!(r#"{}1e999,"\ud800"{}"#, "[".repeat(50_000), "]".repeat(50_000))),
    ] {
        assert_eq!(outcome(with(field, &value)), (vec![0], vec![]), "{field}");
    }
}

#[test]
fn a_bad_value_is_rejected_with_its_field_and_limit() {
    let long = |bytes| format!(r#""{}""#, "a".repeat(bytes));
    for (field, value, words) in [
        ("x", "8388607.01", "x must be a number from -8388607 to 8388607"),
        ("x", r#""1""#, "x must be a number"),
        ("x", "1e999", "x must be a number from -8388607 to 8388607, but is not valid JSON"),
        ("y", "NaN", "y must be a number"),
        ("y", "null", "y is missing"),
        ("y", &format!("{}{}", "[".repeat(50_000), "]".repeat(50_000)), "y must be a number"),
        ("tick", "1.5", "tick must be an integer"),
        ("tick", "257698037760", &format!("tick must be an integer from 0 to {}", Tick::MAX.get())),
        ("sec", "-1", "sec must be a number from 0 to 4294967295"),
        ("sec", "4294967296", "sec must be"),
        ("timeMs", "-1", "timeMs must be"),
        ("timeMs", &(NOW + 3_600_001).to_string(), "timeMs must be at most an hour ahead"),
        ("timeMs", "1e300", "timeMs must be Unix milliseconds, but is far too large"),
        ("timeMs", "0", "timeMs must be Unix milliseconds, but 0 would be 1970"),
        ("timeMs", "1790000000", "timeMs must be Unix milliseconds, but 1790000000 looks like seconds"),
        ("playerId", &long(256), "playerId must be 1 to 255 bytes long, but has 256"),
        ("playerId", r#""a\u0000""#, "playerId must not contain control characters"),
        ("playerId", r#""\ud800""#, "playerId must be a string"),
        ("playerId", "7", "playerId must be a string"),
        ("surface", r#""""#, "surface must be 1 to 255 bytes"),
        ("surface", r#"{"a":"}],\"{"}"#, "surface must be a string"),
        ("instanceId", &long(65), "instanceId must be 1 to 64 bytes"),
        ("instanceId", "7.5", "instanceId must be an integer or a string"),
        ("instanceId", "18446744073709551615", "instanceId must be an integer or a string"),
        ("instanceId", "null", "?instance="),
        ("kind", r#""ghost""#, "kind must be player or camera"),
        ("type", &long(10_000), "type must be position, sessionEnd"),
        ("type", r#""heartbeat","online":-1"#, "online must be a number from 0"),
        ("player_data", &long(10_000), "player_data must be an object"),
        ("player_name", r#""bo""#, "playerId is given twice"),
        ("x", r#"1,"x":2"#, "x is given twice"),
    ] {
        assert_rejected(with(field, value), words);
    }
}

#[test]
fn what_is_not_json_or_not_an_object_costs_only_itself() {
    assert_rejected(b"{\"playerId\":\"\xFF\"}", "playerId must be a string");
    assert_rejected(r#"{"playerId" "ada"}"#, "not valid JSON");
    assert_rejected(format!("{GOOD} and more"), "after its closing brace");
    for bad in ["7", "null", "nonsense", r#""a,]""#, "[1,2]", "}"] {
        assert_rejected(bad, "must be a JSON object");
    }
}

#[test]
fn a_line_that_is_cut_anywhere_does_not_swallow_the_next() {
    for cut in (1..GOOD.len()).map(|length| &GOOD[..length]).chain(["[", "[[[[", "[1,"]) {
        assert_eq!(outcome(format!("{cut}\n{GOOD}")), (vec![1], vec![0]), "{cut}");
        assert_eq!(outcome(format!("{GOOD}\n{cut}\n{GOOD}\n{cut}")), (vec![0, 2], vec![1, 3]), "{cut}");
    }
}

#[test]
fn an_array_that_breaks_off_keeps_its_whole_events() {
    assert_eq!(outcome(format!(r#"[{GOOD},{{"playerId":"a"#)), (vec![0], vec![1]));
    assert_eq!(outcome(format!(r#"[{{"x":1,{GOOD}]"#)), (vec![1], vec![0]));
    assert_eq!(outcome("["), (vec![], vec![0]));
}

#[test]
fn a_damaged_pretty_object_is_rejected_once() {
    let bad = pretty(GOOD).replace("12.5", "1e999");
    assert_eq!(outcome(format!("{bad}\n{}", pretty(GOOD))), (vec![1], vec![0]));
    assert!(parse(bad.as_bytes(), None, NOW, false).rejections.listed[0].reason.starts_with("x must be"));
}

#[test]
fn a_flood_of_bad_events_is_counted_but_not_all_listed() {
    let body = format!("{}{GOOD}", "{\"a\":\n".repeat(30_000));
    let Parsed { events, rejections, .. } = parse(body.as_bytes(), None, NOW, false);
    assert_eq!(events[0].index, 30_000);
    assert_eq!((rejections.listed.len(), rejections.unlisted()), (MAX_LISTED_REJECTIONS, 20_000));
    assert_eq!(rejections.count(Cause::Malformed), 30_000);
}

/// Replaces a few stretches of the text with bytes that matter to JSON, or with any.
fn damaged(text: String) -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![4 => prop::sample::select(&b"{}[]\",:\\\n -e90"[..]), 1 => any::<u8>()];
    let edit = (any::<prop::sample::Index>(), 0..12_usize, prop::collection::vec(byte, 0..4));
    prop::collection::vec(edit, 1..5).prop_map(move |edits| {
        let mut text = text.clone().into_bytes();
        for (at, length, bytes) in edits {
            let at = at.index(text.len() + 1);
            text.splice(at..text.len().min(at + length), bytes);
        }
        text
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn damaged_lines_never_cost_a_sound_one(first in damaged(with("x", "1")), second in damaged(with("x", "1"))) {
        let body = [&first[..], GOOD.as_bytes(), &second[..], GOOD.as_bytes()].join(&b'\n');
        let sound = only(GOOD).1.what;
        let events = parse(&body, None, NOW, false).events;
        prop_assert_eq!(events.iter().filter(|event| event.what == sound).count(), 2);
    }

    #[test]
    fn any_damaged_body_gives_only_events_within_the_limits(body in prop_oneof![
        damaged(format!("[{GOOD},{GOOD},{GOOD}]")),
        damaged(pretty(&format!("[{GOOD},{GOOD}]"))),
        damaged(format!("{}\n{GOOD}\n{}", pretty(GOOD), with("timeMs", "null"))),
    ]) {
        let (accepted, mut indexes) = outcome(&body);
        indexes.extend(accepted.iter().map(|index| *index as usize));
        indexes.sort_unstable();
        prop_assert!(indexes.iter().copied().eq(0..indexes.len()));
        for event in parse(&body, None, NOW, false).events {
            prop_assert!((0..=NOW + api::MAX_AHEAD_MS).contains(&event.time_ms));
            if let What::Position { player, surface, x, y, .. } = event.what {
                prop_assert!(PlayerId::check(&player).and(Surface::check(&surface)).is_ok());
                prop_assert!(x.abs().max(y.abs()) <= MAX_COORDINATE);
            }
        }
    }
}
