//! Holds the commands' reading of a report to the table that the map is held to.

use clap::{Args as _, Command, FromArgMatches};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::*;

fn table() -> Value {
    serde_json::from_str(include_str!("../../../../../tests/reports.json")).unwrap()
}

fn cluster(table: &Value, case: &Value) -> Vec<Instance> {
    let instance = |known: &Value| {
        let span = |name| json!({"surface": name, "fromMs": 0, "toMs": 0});
        let surfaces = Vec::from_iter(known["surfaces"].as_array().unwrap().iter().map(span));
        let (id, name) = (&known["instanceId"], &known["name"]);
        json!({"instanceId": id, "name": name, "lastHeardMs": 0, "worlds": [], "surfaces": surfaces})
    };
    let known = table["clusters"][case["instances"].as_str().unwrap()].as_array().unwrap();
    serde_json::from_value(known.iter().map(instance).collect()).unwrap()
}

fn millis(time: &Value) -> i64 {
    time.as_str().unwrap().parse::<Timestamp>().unwrap().as_millisecond()
}

/// Reads a command line in the setting of a case.
fn read(table: &Value, case: &Value, line: &[&str]) -> (Place, Result<Question>) {
    let matches = Args::augment_args(Command::new("spoor").no_binary_name(true)).try_get_matches_from(line).unwrap();
    let (args, zone) = (Args::from_arg_matches(&matches).unwrap(), TimeZone::get(case["zone"].as_str().unwrap()));
    let Target::Spot(place) = args.report.clone() else { panic!("{line:?} has no spot") };
    let question =
        Question::read(&args, (&place, None), cluster(table, case), &[], millis(&case["now"]), &zone.unwrap());
    (place, question)
}

/// In the table's terms.
fn outcome(table: &Value, case: &Value) -> Value {
    let (place, question) = read(table, case, &[case["text"].as_str().unwrap()]);
    let question = match question.map_err(|error| error.to_string()) {
        Ok(question) if question.unknown_surface.is_some() => return json!({"question": "unknownSurface"}),
        Ok(question) => question,
        Err(error) if error.starts_with("which server is") => return json!({"question": "unknownServer"}),
        Err(error) if error.contains("in the future") => return json!({"question": "future"}),
        Err(error) => {
            let listed = cluster(table, case).into_iter().filter(|it| error.contains(&names::label(it)));
            let candidates = listed.map(|it| it.instance_id.to_string()).sorted().collect_vec();
            return json!({"question": "ambiguousServer", "candidates": candidates});
        }
    };
    let Question { x, y, period, servers, places, assumed, unread, .. } = question;
    let has_surface = |(id, surface): &&(InstanceId, Surface)| {
        servers.iter().any(|it| it.instance_id == *id && it.surfaces.iter().any(|span| span.surface == *surface))
    };
    let spelled = |time_ms| Timestamp::from_millisecond(time_ms).unwrap().to_string();
    json!({
        "servers": places.iter().filter(has_surface).map(|(id, _)| id).collect_vec(),
        "surface": places[0].1,
        "spot": [x as i64, y as i64],
        "from": spelled(period.from.unwrap()),
        "to": spelled(period.to.unwrap_or(millis(&case["now"]))),
        "assumed": assumed,
        "unread": unread,
        "tags": place.tags,
    })
}

#[test]
fn every_report_in_the_table_is_read_as_the_map_reads_it() {
    let table = table();
    let wrong = table["cases"].as_array().unwrap().iter().filter_map(|case| {
        let mut expected = case["expected"].as_object().unwrap().clone();
        if !expected.contains_key("question") {
            expected.entry("unread").or_insert(json!([]));
            expected.entry("tags").or_insert(json!(1));
        }
        let (found, expected) = (outcome(&table, case), Value::Object(expected));
        (found != expected).then(|| format!("{}\n  is  {found}\n  not {expected}", case["text"]))
    });
    let wrong = wrong.collect_vec();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_flag_replaces_one_part_of_a_report_and_the_rest_stands() {
    let table = table();
    let case = &table["cases"][0];
    let ask = |line: &[&str]| read(&table, case, line).1.unwrap();
    let question = ask(&["[gps=1,2] on Server 99 in the last 2 hours", "--instance", "Server 3"]);
    assert_eq!(question.places[0].0.as_str(), "12");
    assert_eq!((question.period.from, question.period.to), (Some(millis(&case["now"]) - 2 * HOUR_MS), None));

    let question = ask(&["[gps=1,2] on Server 12 today at 23:00 EST", "--to", "1790000000000"]);
    assert_eq!((question.places.len(), question.places[0].0.as_str(), question.unread.len()), (1, "7", 0));
    assert_eq!((question.period.from, question.period.to), (Some(1_789_996_400_000), Some(1_790_000_000_000)));
}

#[test]
fn any_mix_of_a_reports_words_gives_a_period_that_can_be_asked_about() {
    let table = table();
    let cases = table["cases"].as_array().unwrap();
    let (huge, mut seed) = ("9".repeat(400), 1_usize);
    let odd = [&huge, "0", "99:99", "0000-00-00", "İß", "“Σ", "–", "\0"];
    let words = cases.iter().flat_map(|case| case["text"].as_str().unwrap().split(' ')).chain(odd).unique();
    let words = words.collect_vec();
    let mut word = || {
        seed = seed * 48_271 % 2_147_483_647;
        words[seed % words.len()]
    };
    for round in 0..500 {
        let text = (0..=round % 6).map(|_| word()).join(" ");
        let (instances, now_ms) = (cluster(&table, &cases[0]), millis(&cases[0]["now"]));
        let report = Report::read(std::slice::from_ref(&text), &instances, now_ms, &TimeZone::UTC);
        if let Ok(period) = period(&Period::default(), report.time, now_ms) {
            assert!(period.checked_window().is_ok_and(|window| window.from_ms >= 0), "{text}");
        }
    }
}
