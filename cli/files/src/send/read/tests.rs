//! Whole inputs, and the events that they give.

use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{
    field::Field,
    habits::{DateOrder, Decimal},
    *,
};

/// 2026-09-21 14:13:20 UTC.
const TIME_MS: i64 = 1_790_000_000_000;

type Outcome = Vec<Result<Value, String>>;

fn options() -> Options {
    Options { zone: Some(TimeZone::UTC), ..Options::default() }
}

fn pass(input: &[u8], size: usize, options: &Options, memory: Memory) -> (Outcome, Memory) {
    let mut reader = Reader::new(options, memory, RowStart::default());
    let mut found = Vec::new();
    for piece in input.chunks(size).chain([&[][..]]) {
        for row in reader.read(piece, TIME_MS).unwrap() {
            match row.guessed() {
                Row::Candidate(entry) => {
                    let mut json = Vec::new();
                    entry.write(&mut json);
                    found.push(Ok(serde_json::from_slice(&json).unwrap()));
                }
                Row::Unreadable(line, problem) => found.push(Err(format!("{line}: {problem}"))),
                Row::Remark(_) | Row::Undated(_) | Row::Repeated(_) => {}
            }
        }
    }
    (found, reader.habits().into())
}

/// Reads twice, as a file is read, and checks that it makes no difference how the bytes arrive.
fn read_with(input: impl AsRef<[u8]>, options: &Options) -> Outcome {
    let input = input.as_ref();
    let (_, memory) = pass(input, input.len(), options, Memory::default());
    let (whole, _) = pass(input, input.len(), options, memory.clone());
    assert_eq!(pass(input, 1, options, memory).0, whole);
    whole
}

fn read(input: impl AsRef<[u8]>) -> Outcome {
    read_with(input, &options())
}

/// What the first of `cells` gives in a column of its own, between semicolons.
fn first(column: Field, cells: &[&str], options: &Options) -> Result<Value, String> {
    let rows: String = cells.iter().map(|cell| format!("a;n;;0;{cell}\n")).collect();
    let event = read_with(format!("player;surface;x;y;{column:?}\n{rows}"), options).remove(0)?;
    Ok(event[column.key()].clone())
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: &Result<T, String>, start: &str, part: &str) {
    assert!(result.as_ref().is_err_and(|error| error.starts_with(start) && error.contains(part)), "{result:?}");
}

#[test]
fn a_chunk_keeps_its_layers_and_a_position_gets_none() {
    let chunk = json!({"type": "chunk", "surface": "n", "x": -1.0, "y": 2.0, "colors": "eJ+/=", "blocked": "eJ=="});
    for text in [
        "Type,Player,Surface,X,Y,Colors,Blocked\nChunk,,n,-1,2,eJ+/=,eJ==",
        "surface;x;y;blocked;colors\nn;-1;2; eJ== ;\"eJ+/=\"",
        r#"{"type":"Chunk","surface":"n","x":"-1","y":2,"Colors":"eJ+\/=","blocked":"eJ=="}"#,
        r#"{"type":"chunk","surface":"n","x":"-1","y":"2","colors":"eJ+/=","blocked":"eJ=="}"#,
    ] {
        assert_eq!(read(text), [Ok(chunk.clone())], "{text}");
    }
    let position = json!({"playerId": "a", "surface": "n", "x": 1.0, "y": 2.0});
    assert_eq!(read("player,surface,x,y,colors,blocked\na,n,1,2,red,no"), [Ok(position)]);
}

#[test]
fn every_way_to_save_an_event_gives_that_event() {
    let event = json!({"playerId": "Zoë", "surface": "-1", "x": 1234.5, "y": -3.0, "timeMs": TIME_MS});
    for text in [
        "playerId,surface,x,y,timeMs\nZoë,'-1,1234.5,-3,1790000000000",
        "\u{feff}sep=;\r\nMy \"walk\r\n;;\r\nY;X;Player ID;Surface;Time;\r\n−3;1.234,5;Zoë;-1;21.09.2026 14:13:20;\r\n;;\r\n",
        "note\tx\ty\tplayer_name\tsurface\tts\r# a comment\r\r\t1 234,5\t(3)\tZoë\t-1\t1790000000\r",
        "player, x, y, surface, note, date, time\nZoë, \"1,234.5\", -3, -1, \"a\n\n# b\", 9/21/2026, 2:13:20 PM\n",
        "x,y,player,surface\nx;y;player;surface;time;timeMs\n1234,5;-3;Zoë;-1;2026-09-21T14:13:20Z;1,79E+12",
        r#"{"Player":"Zoë","SURFACE":"-1","X":"1234.5","y":-3,"timestamp":1790000000},"#,
        "// saved\n[{\"player\":\"Zoë\",\"surface\":-1,\r\"position\":{\"x\":1234.5,\"y\":-3},\"timeMs\":\"1790000000000\"},]",
    ] {
        let marked = || text.trim_start_matches('\u{feff}').encode_utf16();
        let little = [0xFEFF].into_iter().chain(marked()).flat_map(u16::to_le_bytes).collect();
        let big = marked().flat_map(u16::to_be_bytes).collect();
        let plain = text.replace('\u{feff}', "").replace('−', "-");
        for (bytes, encoding) in [
            (text.into(), None),
            (little, None),
            (big, Some(encoding_rs::UTF_16BE)),
            (encoding_rs::WINDOWS_1252.encode(&plain).0.into_owned(), Some(encoding_rs::WINDOWS_1252)),
        ] {
            assert_eq!(read_with(bytes, &Options { encoding, ..options() }), [Ok(event.clone())], "{text}");
        }
    }
}

#[test]
fn dates_are_read_in_their_common_spellings() {
    for (text, after_ms) in [
        ("2026-09-21T16:13:20+0200", 0),
        ("2026-09-21 14:13:20.250", 250),
        ("2026/9/21 14:13:20,5 UTC", 500),
        ("21.09.26 14:13", -20_000),
        ("9/21/26 12:13:20 a.m.", -14 * 3_600_000),
        ("Mon, 21 Sep 2026 09:13:20 GMT-5", 0),
        ("September 21st, 2026 at 2:13:20\u{202f}PM", 0),
        ("1790000000,25", 250),
        ("1.79000000025E+12", 250),
    ] {
        assert_eq!(first(Field::Time, &[text], &options()), Ok((TIME_MS + after_ms).into()), "{text}");
    }
}

#[test]
fn a_time_that_cannot_be_known_says_what_to_do() {
    for (text, advice) in [
        ("1.79E+12", "format the column"),
        ("46286,59", "format it as a date"),
        ("2026-09-21", "time of day"),
        ("14:13:20", "no date"),
        ("2026-09-21 14:13 CST", "offset"),
        ("26/09/21 14:13", "--date-order ymd"),
        ("31.02.2026 14:13", "not a date"),
        ("2026-09-21 14:3", "not a date"),
    ] {
        assert_refused(&first(Field::Time, &[text], &options()), "2: Time", advice);
    }
    let berlin = Options { zone: TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").ok(), ..options() };
    assert_refused(&read_with("player,surface,x,y,time\na,n,0,0,2025-10-26 02:30", &berlin)[0], "2:", "--zone +02");
    assert_refused(&first(Field::Time, &["2026-03-29 02:30"], &berlin), "2:", "skipped");
}

#[test]
fn without_looking_ahead_a_time_in_the_repeated_hour_goes_on_from_the_row_before() {
    let berlin = Options { zone: TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").ok(), ..options() };
    let rows = ["1:50", "2:10", "2:30", "2:50", "2:10", "2:30"].map(|time| format!("a,n,0,0,2025-10-26 {time}\n"));
    let events = read_with(format!("player,surface,x,y,time\n{}", rows.concat()), &berlin);
    let times = Vec::from_iter(events.into_iter().map(|event| event.unwrap()["timeMs"].as_i64().unwrap()));
    assert_eq!(times, Vec::from_iter((0..6).map(|n| 1_761_436_200_000 + n * 1_200_000)));
}

#[test]
fn another_row_or_a_flag_settles_the_order_of_day_and_month() {
    let (unsure, day_first, month_first) = ("1/2/2026 0:00", "13/2/2026 0:00", "2/13/2026 0:00");
    let time = |cells: &[&str]| first(Field::Time, cells, &options());
    assert_refused(&time(&[unsure]), "2:", "--date-order");
    assert_refused(&time(&[unsure, day_first, month_first]), "2:", "disagree");
    assert_eq!(time(&[unsure, day_first]), time(&["2026-02-01 00:00"]));
    assert_eq!(time(&[unsure, month_first]), time(&["2026-01-02 00:00"]));
    let given = Options { date_order: Some(DateOrder::Mdy), ..options() };
    assert_eq!(first(Field::Time, &[unsure], &given), time(&["2026-01-02 00:00"]));
}

#[test]
fn another_row_or_a_flag_settles_the_decimal_mark() {
    let x = |cells: &[&str]| first(Field::X, cells, &options());
    assert_refused(&x(&["1,234"]), "2:", "--decimal");
    assert_refused(&x(&["1.234"]), "2:", "--decimal");
    assert_eq!((x(&["1,234", "0,125"]), x(&["1,234", "2.5"])), (Ok(1.234.into()), Ok(1234.0.into())));
    assert_eq!(first(Field::X, &["1.234"], &Options { decimal: Some(Decimal::Comma), ..options() }), Ok(1234.0.into()));
    assert_eq!(first(Field::Tick, &["216,015"], &options()), Ok(216_015.0.into()));
    for text in ["NaN", "inf", "1e999", "1,23,4", "-", "#N/A", "--1"] {
        assert_refused(&x(&[text]), "2:", "not a number");
    }
}

#[test]
fn a_row_that_does_not_fit_its_header_costs_only_itself() {
    let rows = read("player,name,playerId,surface,x,y\na,\"\n\",b,n,1,2\na,,a,n,1,5,2\na,,a,n,1\n#1,,,n,1,2\na,\"\n");
    assert_refused(&rows[0], "2:", "given twice");
    assert_refused(&rows[1], "4:", "decimal comma");
    assert_refused(&rows[2], "5:", "this row has 5");
    assert_eq!(rows[3].as_ref().unwrap()["playerId"], "#1");
    assert_refused(&rows[4], "7:", "never closed");
    assert_refused(&read("a,n,1,2\n")[0], "1:", "CSV header");
    assert_refused(&read("who,surface,x,y\na,n,1,2\n")[0], "2:", "no column named player");
}

#[test]
fn another_code_page_has_to_be_named() {
    let bytes = encoding_rs::WINDOWS_1251.encode("player,surface,x,y\nИван,n,1,2").0;
    assert_refused(&read(&bytes)[0], "2:", "--encoding");
    let rows = read_with(&bytes, &Options { encoding: Some(encoding_rs::WINDOWS_1251), ..options() });
    assert_eq!(rows[0].as_ref().unwrap()["playerId"], "Иван");
}

#[test]
fn bytes_that_cannot_be_decoded_matter_only_in_a_value() {
    let rows = read(b"H\xF6he\nplayer,surface,x,y,note\nada,n,1,2,caf\xE9\nZo\xEB,n,1,2,");
    assert!(rows[0].is_ok());
    assert_refused(&rows[1], "4:", "--western");
    assert!(read("player,surface,x,y\n\u{fffd},n,1,2")[0].is_ok());
}

#[test]
fn what_is_no_text_is_refused_whole() {
    for bytes in [&b"PK\x03\x04\x14\0\n"[..], b"{\0}\0\n\0"] {
        let refusal = Reader::new(&options(), Memory::default(), RowStart::default()).read(bytes, 0).unwrap_err();
        assert!(refusal.to_string().contains("workbook") && refusal.to_string().contains("--encoding utf-16le"));
    }
}

#[test]
fn an_event_that_no_spelling_mends_is_sent_as_it_is() {
    for event in [json!({"surface": "n", "x": 1, "y": 2}), json!({"playerId": "", "surface": "n", "x": 1, "y": 2})] {
        assert_eq!(read(event.to_string()), [Ok(event)]);
    }
}

#[test]
fn game_output_gives_only_the_minimap_plugins_messages() {
    let position = r#"$ipc:minimap:player_position?j{"player_name":"a","surface":"n","x":1,"y":2,"sec":3}"#;
    let end = r#"$ipc:minimap:player_session_end?j{"player_name":"a"}"#;
    let output = format!(
        "   0.000 2026-09-21 14:13:20; Factorio 2.0.61\n{{\"x\":1}}\n\x0c{position}\r\n[CHAT] bo: {position}\n\
         \x0c$ipc:minimap:tile_data?fclst_1.json\nx,y\n\x0c{end}\n\x0c{}\n",
        &position[..40]
    );
    let rows = read(output);
    assert_eq!(
        rows[0],
        Ok(json!({"type": "position", "playerId": "a", "surface": "n", "x": 1.0, "y": 2.0, "sec": 3.0}))
    );
    assert_eq!(rows[1], Ok(json!({"type": "sessionEnd", "playerId": "a"})));
    assert_refused(&rows[2], "8:", "not valid JSON");
    assert_eq!(rows.len(), 3);
}

fn remarks(input: &str) -> Vec<String> {
    let mut reader = Reader::new(&options(), Memory::default(), RowStart::default());
    let rows = reader.read(input.as_bytes(), TIME_MS).unwrap().into_iter();
    rows.filter_map(|row| if let Row::Remark(remark) = row { Some(remark) } else { None }).collect()
}

#[test]
fn extra_keys_beside_a_complete_event_change_nothing() {
    let event = json!({"playerId": "a", "surface": "n", "x": 1.0, "y": 2.0, "tick": 60.0});
    let with = |extra: &str| read(format!("{{{extra},{}", &event.to_string()[1..])).remove(0);
    for extra in [
        r#""time":12.5"#,
        r#""date":"today""#,
        r#""event":"moved""#,
        r#""event":3"#,
        r#""player":7,"planet":"m","seconds":"many","position":{"x":9,"y":9}"#,
    ] {
        assert_eq!(with(extra), Ok(event.clone()), "{extra}");
    }
    assert_eq!(with(r#""ts":1700000000,"timeMs":1790000000000"#).unwrap()["timeMs"], TIME_MS);
    assert_eq!(with(r#""ts":1790000000"#).unwrap()["timeMs"], TIME_MS);
    assert_eq!(with(r#""event":"Session end""#).unwrap()["type"], "sessionEnd");
}

#[test]
fn a_note_in_brackets_gives_a_columns_zone_or_unit() {
    let east = Options { zone: Some(TimeZone::fixed(jiff::tz::offset(1))), ..options() };
    for (header, cells) in [
        ("Time (local)", "2026-09-21 15:13:20"),
        ("Wall time [UTC]", "2026-09-21 14:13:20"),
        ("Time (UTC+2)", "2026-09-21 16:13:20"),
        ("Date (UTC),Time", "2026-09-21,14:13:20"),
        ("Unix time (ms)", "1790000000000"),
    ] {
        let rows = read_with(format!("player,surface,X (east),Position (Y),{header}\na,n,1,2,{cells}"), &east);
        assert_eq!(rows[0].as_ref().unwrap()["timeMs"], TIME_MS, "{header}");
    }
}

#[test]
fn ignored_columns_are_named_once() {
    let file = "player,surface,x,y,When,,hp\na,n,1,2,3,,4\n".repeat(2);
    assert_eq!(remarks(&file), [r#"line 1: these columns are ignored: "When", "hp""#]);
}

#[test]
fn no_time_lands_in_1970() {
    assert_refused(&first(Field::TimeMs, &["46286.59"], &options()), "2:", "day number");
    assert_refused(&read(r#"{"playerId":"a","surface":"n","x":1,"y":2,"timeMs":46286.59}"#)[0], "1:", "day number");
    for (column, text, words) in [
        (Field::TimeMs, "46286", "1970"),
        (Field::TimeMs, "1790000000", "write 1790000000000, or add --column time=TimeMs"),
        (Field::Time, "20261229", "a date"),
    ] {
        assert_refused(&first(column, &[text], &options()), "2:", words);
    }
}

#[test]
fn a_stray_quote_costs_only_its_own_row() {
    for last in ["d,n,3,0", "\"d\",n,3,0"] {
        let rows = read(format!("player,surface,x,y\n\"a,n,0,0\n\nb,n,1,0\nc,\"n,2,0\n{last}"));
        assert_refused(&rows[0], "2:", "quote");
        assert_refused(&rows[2], "5:", "quote");
        assert_eq!([1, 3].map(|index| rows[index].as_ref().unwrap()["playerId"].clone()), ["b", "d"]);
    }
    assert!(matches!(read("note,player,surface,x,y\n\"one\ntwo\",a,n,1,2")[..], [Ok(_)]));
}

#[test]
fn a_guarded_or_quoted_name_is_read_as_it_was() {
    for (cell, name) in [("''=a", "'=a"), ("'a", "'a"), ("\"# a\"", "# a"), ("\"// a\"", "// a")] {
        assert_eq!(read(format!("player,surface,x,y\n{cell},n,1,2"))[0].as_ref().unwrap()["playerId"], name);
    }
}
