//! Whole files, and the events that are sent for them.

use std::io::Write;

use clap::Parser;
use jiff::{Timestamp, tz::TimeZone};
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::Value;

use super::{
    read::{Options, Row},
    survey::Survey,
};

/// 2025-10-26 00:00 UTC, an hour before Berlin's clocks go back.
const START_MS: i64 = 1_761_436_800_000;

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    options: Options,
}

fn berlin() -> TimeZone {
    TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap()
}

/// The events, or else the refusal, or all that was said if a row is bad.
fn events(text: &str, flags: &str) -> Result<Vec<Value>, String> {
    let options = Flags::parse_from(["send"].into_iter().chain(flags.split_whitespace())).options;
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(text.as_bytes()).unwrap();
    let survey = Survey::of(file, &Options { zone: Some(berlin()), ..options }, &"7".parse().unwrap(), false);
    let (mut events, mut said, mut is_sound) = (Vec::new(), String::new(), true);
    let visit = |row| {
        match row {
            Row::Candidate(entry) => {
                is_sound &= entry.facts.is_ok();
                events.push(serde_json::from_str(&entry.json)?);
            }
            Row::Unreadable(_, problem) => (is_sound, said) = (false, format!("{said}{problem}")),
            Row::Remark(remark) | Row::Undated(remark) => said += &remark,
            Row::Repeated(_) => unreachable!(),
        }
        Ok(())
    };
    survey.map_err(|error| error.to_string())?.rows(visit).unwrap();
    if is_sound { Ok(events) } else { Err(said) }
}

/// A player, the time from the start, and x.
type Step = (&'static str, i64, i64);

/// A player's times and places as they are sent, if the file has the steps in this order, and times in this format.
fn sent(steps: &[Step], format: &str, player: &str) -> Result<Vec<(i64, i64)>, String> {
    let row = |(player, after_ms, x): &Step| {
        let time = Timestamp::from_millisecond(START_MS + after_ms).unwrap().to_zoned_datetime(berlin());
        format!("{player},n,{x},0,{}\n", time.strftime(format))
    };
    let events = events(&format!("player,surface,x,y,time\n{}", String::from_iter(steps.iter().map(row))), "")?;
    let own = events.iter().filter(|event| event["playerId"] == player);
    Ok(own.map(|it| (it["timeMs"].as_i64().unwrap() - START_MS, it["x"].as_f64().unwrap() as i64)).collect())
}

fn walk(player: &'static str, from_ms: i64, step_ms: i64, count: i64) -> Vec<Step> {
    (0..count).map(|n| (player, from_ms + n * step_ms, n)).collect()
}

fn truth(steps: &[Step]) -> Result<Vec<(i64, i64)>, String> {
    Ok(steps.iter().map(|(_, time_ms, x)| (*time_ms, *x)).collect())
}

fn shuffled<T: Clone>(rows: &[T]) -> Vec<T> {
    let mut rows = rows.to_vec();
    rows.shuffle(&mut StdRng::seed_from_u64(1));
    rows
}

fn reversed<T: Clone>(rows: &[T]) -> Vec<T> {
    rows.iter().rev().cloned().collect()
}

#[test]
fn rows_in_any_order_and_with_coarse_times_give_the_walk_that_was_walked() {
    for (format, unit_ms, step_ms) in [("%F %T%.3f", 1, 250), ("%F %T", 1000, 250), ("%d.%m.%Y %R", 60_000, 5000)] {
        // The first and the last second or minute are not full.
        let [ada, bo] = ["ada", "bo"].map(|player| walk(player, -7_200_000 + 2 * step_ms, step_ms, 101));
        let by_player = [&ada[..], &bo].concat();
        let by_time = Vec::from_iter(ada.iter().zip(&bo).flat_map(|(a, b)| [*a, *b]));
        let mut as_a_spreadsheet_sorts = by_time.clone();
        as_a_spreadsheet_sorts.sort_by_key(|(_, time_ms, _)| -time_ms.div_euclid(unit_ms));
        let swapped = [&by_time[92..], &by_time[..92]].concat();
        let orders = [reversed(&by_time), shuffled(&by_time), as_a_spreadsheet_sorts, swapped, by_player, by_time];
        for (number, order) in orders.iter().enumerate() {
            assert_eq!(sent(order, format, "ada"), truth(&ada), "{format} in order {number}");
        }
    }
}

#[test]
fn a_clock_that_is_set_back_is_not_sorted_into_a_zigzag() {
    let mut steps = walk("ada", -7_200_000, 250, 100);
    steps[50..].iter_mut().for_each(|step| step.1 -= 5100);
    assert_eq!(sent(&steps, "%F %T%.3f", "ada"), truth(&steps));
}

#[test]
fn ticks_that_keep_falling_are_sorted_and_a_reload_is_not() {
    let sent = |ticks: &[i64]| {
        let rows = String::from_iter(ticks.iter().map(|tick| format!("a,n,0,0,{tick}\n")));
        let events = events(&format!("player,surface,x,y,tick\n{rows}"), "").unwrap();
        Vec::from_iter(events.iter().map(|event| event["tick"].as_f64().unwrap() as i64))
    };
    let ticks = Vec::from_iter((0..30).map(|n| n * 15));
    assert_eq!([sent(&reversed(&ticks)), sent(&shuffled(&ticks))], [&ticks[..]; 2]);
    assert_eq!(sent(&ticks.repeat(3)), ticks.repeat(3));
}

#[test]
fn an_end_stays_behind_the_positions_of_its_second() {
    let row = |kind, x| format!("{kind},a,n,{x},0,1761436800\n");
    let rows = [row("position", 0), row("position", 1), row("sessionEnd", 0)].concat();
    let events = events(&format!("type,player,surface,x,y,time\nposition,a,n,0,0,1761436795\n{rows}"), "").unwrap();
    let times = Vec::from_iter(events.iter().map(|event| event["timeMs"].as_i64().unwrap() - START_MS));
    assert_eq!(times, [-5000, 0, 500, 500]);
}

#[test]
fn the_order_of_the_rows_settles_the_repeated_hour() {
    const MINUTE: i64 = 60_000;
    let through = walk("through", -30 * MINUTE, MINUTE, 180);
    let (leaves, joins) = (walk("leaves", -5 * MINUTE, MINUTE, 30), walk("joins", 100 * MINUTE, MINUTE, 30));
    let within = walk("within", 70 * MINUTE, MINUTE, 10);
    let by_player = [&joins[..], &through, &leaves].concat();
    let mut by_time = [&by_player[..], &within].concat();
    by_time.sort_by_key(|step| step.1);
    for order in [reversed(&by_player), by_player, reversed(&by_time), by_time.clone()] {
        for steps in [&through, &leaves, &joins, &within].into_iter().filter(|steps| order.contains(&steps[0])) {
            assert_eq!(sent(&order, "%F %T", steps[0].0), truth(steps));
        }
    }
    for unsettled in [within, shuffled(&through)] {
        assert!(sent(&unsettled, "%F %T", "").unwrap_err().contains("happens twice"));
    }
}

#[test]
fn each_refusal_shows_flags_that_work() {
    for (text, advice) in [
        ("x,y,time\n1,2,1761436800", "--player NAME --surface nauvis"),
        ("Tracks\nid,lon,lat,t\nNAME,1,2,2025-10-26T00:00:00Z", "--column player=id --surface nauvis --column x=lon"),
        ("name;map;x;y;Datum;Zeit\nNAME;nauvis;1;2;26.10.2025;00:00Z", "--column date=Datum --column time=Zeit"),
        ("player,surface,x,y,tick,created_at\nNAME,nauvis,1,2,0,1761436800", "--column time=created_at"),
        ("player,surface,x,y,tick,t\nNAME,nauvis,1,2,0,45956.0625", "--column days=t"),
        ("player,surface,x,y,tick,seen\nNAME,nauvis,1,2,0,Sun Oct 26 00:00:00 UTC 2025", "--column time=seen"),
        ("player,surface,x,y,tick,t\nNAME,nauvis,1,2,0,Sun Oct 26 01:30:00 2025", "--column time=t"),
        ("player,surface,x,y,Year,month,day,hour,minute,second\nNAME,nauvis,1,2,2025,10,26,1,30,0", "year=Year"),
        (r#"{"playerId":"NAME","surface":"nauvis","x":1,"y":2,"tick":0,"time":45956.0625}"#, "--column days=time"),
        ("player,surface,x,y,seconds\nNAME,nauvis,1,2,1761436800", "--column time=seconds"),
        ("player,surface,x,y,time\nNAME,nauvis,1,2,1761436800000000", "--column timeUs=time"),
        ("player,surface,x,y,time,type\nNAME,nauvis,1,2,1761436800,car", "--column type="),
        ("player,surface,x,y,time,ts\nNAME,nauvis,1,2,1761436807,1761436800", "--column time=ts"),
        (r#"{"playerId":"NAME","surface":"nauvis","x":1,"y":2,"tick":0,"t":1761436800000}"#, "--column time=t"),
        (r#"{"loc":{"x":1,"y":2},"createdAt":"2025-10-26T00:00:00Z"}"#, "--column x=loc.x --column y=loc.y"),
    ] {
        let refusal = events(text, "").unwrap_err();
        assert!(refusal.contains(advice), "{refusal}");
        let words = Vec::from_iter(refusal.split_once("add ").unwrap().1.split(' '));
        let flags = words.chunks(2).take_while(|pair| pair[0].starts_with("--")).flatten();
        let flags = Vec::from_iter(flags.map(|word| word.trim_end_matches([',', '.']))).join(" ");
        let event = events(text, &flags).unwrap_or_else(|refusal| panic!("{flags}: {refusal}")).remove(0);
        let read = ["playerId", "surface", "x", "y", "timeMs"].map(|key| event[key].clone());
        // The local times lie before the hour that repeats.
        let time_ms = START_MS - if [".0625", ":30", ",30"].iter().any(|it| text.contains(it)) { 1_800_000 } else { 0 };
        assert_eq!(read, [Value::from("NAME"), "nauvis".into(), 1.0.into(), 2.0.into(), time_ms.into()], "{text}");
    }
}

#[test]
fn a_day_without_a_time_asks_for_the_start() {
    let read = |names, cells| events(&format!("player,surface,x,y,tick,{names}\na,n,1,2,0,{cells}"), "");
    for (names, cells) in [
        ("created_at", "2025-10-26"),
        ("played", "26.10.2025"),
        ("t", "20251026"),
        ("t", "45956"),
        ("year,month,day", "2025,10,26"),
    ] {
        assert!(read(names, cells).unwrap_err().contains("add --start '2025-10-26 00:00'"), "{cells}");
    }
    assert!(read("version,score,t,ratio", "2.1.12,45956.5,12.5,1:2").is_ok());
}

#[test]
fn a_clock_that_counts_from_the_start_has_to_be_named_or_denied() {
    let text = "player,surface,x,y,t\na,n,1,2,1500";
    assert!(events(text, "").unwrap_err().contains("--column sec=t,"));
    assert_eq!(events(text, "--column ms=t").unwrap()[0]["tick"], 90.0);
    assert!(events(text, "--column time=").is_ok());
    assert!(events(text, "--column time=when").unwrap_err().contains(r#"names "when", but the columns are "player""#));
    assert!(events("player,surface,x,y,tick,hp\na,n,1,2,0,250", "").is_ok());
}

#[test]
fn a_name_wins_over_an_id() {
    let player = |text: &str, flags| events(text, flags).unwrap()[0]["playerId"].clone();
    let row = |names, cells| format!("{names},surface,x,y,tick\n{cells},n,1,2,0");
    for (names, cells) in [
        ("player_id,name", "3,ada"),
        ("Name,Player ID", "ada,STEAM_0:1"),
        ("playerId,player_name", "3,ada"),
        ("playerId,name", "ada,iron-chest"),
        ("player,name", "ada,iron-chest"),
    ] {
        assert_eq!(player(&row(names, cells), "--player bo"), "ada", "{names}");
    }
    assert_eq!(player(&row("player_id,name", "3,ada"), "--column player=player_id"), "3");
    assert_eq!(player(r#"{"player_id":3,"name":"ada","surface":"n","x":1,"y":2}"#, ""), "ada");
}

#[test]
fn an_exports_legs_are_filled_in_and_its_sessions_ended() {
    let rows = [("a", 1, 0, 0), ("a", 1, 40, 80), ("a", 2, 70, 500), ("b", 1, 71, 500)]
        .map(|(id, leg, sec, x)| format!("ada,n,{id},{leg},{},{},{x},0\n", START_MS + sec * 1000, sec * 60));
    for order in [rows.concat(), reversed(&rows).concat()] {
        let events = events(&format!("playerId,surface,sessionId,leg,timeMs,tick,x,y\n{order}"), "").unwrap();
        let seconds = Vec::from_iter(events.iter().map(|it| (it["timeMs"].as_i64().unwrap() - START_MS) / 1000));
        assert_eq!((seconds, &events[5]["type"]), (vec![0, 13, 26, 40, 70, 70, 71], &"sessionEnd".into()));
    }
}

#[test]
fn a_table_holds_actions_if_it_has_their_columns_or_says_so() {
    let types = |text: &str| Vec::from_iter(events(text, "--surface n").unwrap().iter().map(|it| it["type"].clone()));
    assert_eq!(types("player,x,y,tick,action\nada,1,2,3,walking"), [Value::Null]);
    assert_eq!(
        types("type,player,x,y,tick,action\nAction,ada,1,2,3,mined\n,ada,1,2,4,"),
        ["action".into(), Value::Null]
    );
    assert_eq!(types("player,x,y,tick,action,owner\nada,1,2,3,mined,bo"), ["action"]);
    let object = |more: &str| types(&format!(r#"{{"playerId":"ada","x":1,"y":2,"tick":3,"action":"mined"{more}}}"#));
    for more in [r#","count":1"#, r#","target":"pipe","type":null"#, r#","owner":"bo","type":"""#] {
        assert_eq!(object(more), ["action"], "{more}");
    }
    assert_eq!([object(""), object(r#","count":1,"type":"position""#)], [[Value::Null], ["position".into()]]);

    let head = "Player;X;Y;Tick;Action;Target;Owner;Count;Left;Top;Right;Bottom;Remote";
    let row = |cells: &str| events(&format!("{head}\nada;1,5;2;3;{cells}"), "--surface n");
    let action = serde_json::json!({
        "type": "action", "playerId": "ada", "surface": "n", "x": 1.5, "y": 2.0, "tick": 3.0, "action": "mined",
        "target": "=pipe", "owner": " bo", "count": 1200, "area": [0.5, 1.0, 2.0, 3.0], "remote": true,
    });
    assert_eq!(row("Mined;'=pipe;\" bo\";1 200;0,5;1;2;3;TRUE").unwrap(), [action]);
    assert!(row("mined;pipe;;1;0;1;;3;").unwrap_err().contains("the area has no right"));
    assert!(row("mined;pipe;;many;;;;;").unwrap_err().contains("is not a whole number"));
    assert!(row("mined;pipe;;1,5;;;;;").is_err());
}
