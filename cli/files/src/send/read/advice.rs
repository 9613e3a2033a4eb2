//! Works out the flags with which an input could be read. Its guesses are only ever shown, and never acted on.

use jiff::{Timestamp, civil::Date};
use spoor_api::time;
use spoor_events::{Fault, Field as Key};

use super::{
    column::Column,
    date,
    field::{Field, TIME_PARTS, plain},
    habits::{Habits, Notation, Options},
    problem::Problem,
};

/// A column or key, and its value in some row.
pub type Value = (String, String);

/// What to tell the user of a header that lacks a column.
pub fn for_header(values: &[Value], options: &Options, now_ms: i64) -> String {
    let is_absent = |it: &&Column| !it.header.is_empty() && !values.iter().any(|(name, _)| it.is_named(name));
    match options.columns.iter().find(is_absent) {
        Some(column) => format!("--column names {:?}, but the columns are {}", column.header, listed(values)),
        None => lacking(values, options, now_ms).unwrap_or_else(|| "this header cannot be read as CSV".into()),
    }
}

/// What to tell the user if flags could mend an event's fault.
pub fn mending(fault: &Fault, values: impl Fn() -> Vec<Value>, options: &Options, now_ms: i64) -> Option<String> {
    match fault {
        Fault::Missing(Key::Player | Key::Surface | Key::X | Key::Y) => lacking(&values(), options, now_ms),
        Fault::Invalid(key @ (Key::Type | Key::Kind)) => {
            Some(format!("if the column {key} means something else in this file, add --column {key}="))
        }
        Fault::NotMillis(_) => {
            let (mut times, _): (Vec<_>, Vec<_>) =
                values().into_iter().partition(|(name, _)| options.field(name).is_some_and(Field::is_wall_time));
            let (name, text) = times.pop()?;
            Some(format!("add {} to read that time", flag(unit(&text, now_ms)?, &name)))
        }
        _ => None,
    }
}

/// The field as which a number is a time in the past, if there is one.
fn unit(text: &str, now_ms: i64) -> Option<&'static str> {
    let number = text.replace(',', ".").parse::<f64>().ok()?;
    let units = [("time", 1e-3), ("time", 1.0), ("timeUs", 1e3), ("timeNs", 1e6)];
    units.into_iter().find(|(_, per_ms)| time::millis(number / per_ms).is_ok_and(|it| it <= now_ms)).map(|it| it.0)
}

/// What to tell the user if the `values` lack something that every position needs.
fn lacking(values: &[Value], options: &Options, now_ms: i64) -> Option<String> {
    let has = |wanted: &dyn Fn(Field) -> bool| values.iter().any(|(name, _)| options.field(name).is_some_and(wanted));
    let (mut missing, mut flags) = (Vec::new(), Vec::new());
    for (field, word, given) in [
        (Field::Player, "player", options.player.is_some()),
        (Field::Surface, "surface", options.surface.is_some()),
        (Field::X, "x", false),
        (Field::Y, "y", false),
    ] {
        if given || has(&|it| it == field) {
            continue;
        }
        let unused = || values.iter().map(|(name, _)| name).filter(|name| options.field(name).is_none());
        let guess = hints(field).iter().find_map(|hint| unused().find(|name| words(name).contains(&(*hint).into())));
        missing.push(word);
        flags.push(match (guess, field) {
            (Some(name), _) => flag(word, name),
            (None, Field::Player) => "--player NAME".into(),
            (None, Field::Surface) => "--surface nauvis".into(),
            (None, _) => format!("--column {word}=HEADER"),
        });
    }
    if !has(&Field::is_wall_time) {
        let has_game_time = has(&Field::is_game_time);
        flags.extend(calendar(values, options, now_ms).or_else(|| clock(values, has_game_time, options, now_ms)));
    }
    let (missing, flags) = (missing.join(" or "), flags.join(" "));
    (!missing.is_empty()).then(|| format!("there is no column named {missing} among {}; add {flags}", listed(values)))
}

/// What to tell the user if a position that has no wall time has `values` that may hold its time.
pub fn undated(values: &[Value], has_game_time: bool, options: &Options, now_ms: i64) -> Option<String> {
    let may_be_time = |(name, text): &Value| options.field(name).is_none() && text.contains(char::is_numeric);
    let flags = calendar(values, options, now_ms)
        .or_else(|| clock(values, has_game_time, options, now_ms))
        .or_else(|| start(values, options, now_ms))
        .or_else(|| (!has_game_time && values.iter().any(may_be_time)).then(|| "--column time=HEADER".into()))?;
    Some(format!(
        "no column is known to hold the wall time, among {}; add {flags}, or --column time= if there is none",
        listed(values)
    ))
}

/// `--column FIELD=HEADER`, as a shell takes it.
pub fn flag(field: &str, header: &str) -> String {
    let header = header.trim().replace(char::is_control, "?");
    match header.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter)) {
        true => format!("--column {field}={header}"),
        false => format!("--column '{field}={}'", header.replace('\'', r"'\''")),
    }
}

/// The names, for a message.
fn listed(values: &[Value]) -> String {
    const MOST: usize = 30;
    let names = values.iter().take(MOST).map(|(name, _)| format!("{:?}", &name[..name.floor_char_boundary(60)]));
    Vec::from_iter(names.chain((values.len() > MOST).then(|| "…".into()))).join(", ")
}

/// The flags for the likeliest clock among the values that are not read as wall time.
fn clock(values: &[Value], has_game_time: bool, options: &Options, now_ms: i64) -> Option<String> {
    let is_free = |(name, _): &&Value| matches!(options.field(name), None | Some(Field::Sec));
    let mut free = Vec::from_iter(values.iter().filter(is_free));
    free.sort_by_key(|(name, _)| !is_clock(name));

    let mut notation = Notation::new(options, Habits::default());
    let mut is_date = |text: &str| !matches!(date::read(text, None, &mut notation), Err(Problem::Bad(_)));
    for (name, text) in &free {
        if let Some(field) = unit(text, now_ms) {
            return Some(flag(field, name));
        }
        if date::is_time_of_day(text)
            && let Some((day, _)) = free.iter().find(|(_, day)| is_date(&format!("{day} {text}")))
        {
            return Some(format!("{} {}", flag("date", day), flag("time", name)));
        }
        let has_year = text.split(|letter: char| !letter.is_ascii_digit()).any(date::is_year);
        let has_time = text.split(':').skip(1).any(|rest| rest.starts_with(|letter: char| letter.is_ascii_digit()));
        if is_date(text) || (has_time && !date::is_time_of_day(text) && (is_clock(name) || has_year && is_prose(text)))
        {
            return Some(flag("time", name));
        }
    }
    if start(values, options, now_ms).is_some() {
        return None;
    }
    let (name, _) = free.first().filter(|(name, text)| !has_game_time && is_clock(name) && !text.is_empty())?;
    let says = |hints: &[&str]| words(name).iter().any(|word| hints.contains(&word.as_str()));
    let field = [("ms", &["ms", "millis"]), ("tick", &["frame", "step"])].into_iter().find(|(_, hints)| says(*hints));
    Some(flag(field.map_or("sec", |(field, _)| field), name))
}

/// Whether it is no list or object of JSON.
fn is_prose(text: &str) -> bool {
    !text.contains('"')
}

fn is_clock(name: &str) -> bool {
    Field::named(name).is_some_and(Field::is_wall_time)
        || words(name).iter().any(|word| hints(Field::Time).contains(&word.as_str()))
}

fn is_wall_clock(name: &str) -> bool {
    let counts = |word: &String| ["elapsed", "seconds", "ms", "millis", "frame", "step"].contains(&word.as_str());
    is_clock(name) && !words(name).iter().any(counts)
}

/// The values that may hold a wall time, where none was read.
fn unread<'a>(values: &'a [Value], options: &'a Options) -> impl Iterator<Item = &'a Value> {
    values.iter().filter(|(name, _)| options.field(name).is_none_or(Field::is_wall_time))
}

/// The columns for year, month and so on, as far as they are all there.
fn parts(values: &[Value]) -> Vec<&Value> {
    let find = |part: &str| {
        let short = if matches!(part, "minute" | "second") { &part[..3] } else { part };
        let fits = |text: &str| part != "second" || text.replace(',', ".").parse().is_ok_and(|it: f64| it < 60.0);
        values.iter().find(|(name, text)| [part, short].contains(&plain(name).trim_end_matches('s')) && fits(text))
    };
    let has_year = find("year").is_some_and(|(_, year)| date::is_year(year));
    TIME_PARTS.into_iter().filter(|_| has_year).map_while(find).collect()
}

/// The flags for a wall time that is spread over columns, or is a spreadsheet's day number.
fn calendar(values: &[Value], options: &Options, now_ms: i64) -> Option<String> {
    if let parts @ [_, _, _, _, _, ..] = &parts(values)[..] {
        return Some(Vec::from_iter(TIME_PARTS.iter().zip(parts).map(|(part, (name, _))| flag(part, name))).join(" "));
    }
    let is_day_number = |(name, text): &&Value| {
        let digits = text.split_once(['.', ',']).map_or(0, |(_, fraction)| fraction.len());
        let time = text.replace(',', ".").parse().ok().and_then(date::of_day_number);
        time.is_some_and(|time| is_past(time.date(), now_ms)) && digits >= if is_wall_clock(name) { 1 } else { 5 }
    };
    unread(values, options).find(is_day_number).map(|(name, _)| flag("days", name))
}

fn is_past(day: Date, now_ms: i64) -> bool {
    day.year() >= 2000
        && Timestamp::from_millisecond(now_ms)
            .is_ok_and(|now| day.yesterday().is_ok_and(|eve| eve <= jiff::tz::Offset::UTC.to_datetime(now).date()))
}

/// The flag for values that tell only the day, or only the time of day.
fn start(values: &[Value], options: &Options, now_ms: i64) -> Option<String> {
    let mut notation = Notation::new(options, Habits::default());
    let joined = parts(values).get(..3).map(|it| ("date".to_owned(), format!("{}-{}-{}", it[0].1, it[1].1, it[2].1)));
    let day = joined.iter().chain(unread(values, options)).find_map(|(name, text)| {
        // A version such as 2.1.12 reads as a date too.
        if !is_clock(name) && !text.split(|letter: char| !letter.is_ascii_digit()).any(date::is_year) {
            return None;
        }
        let day = match date::read(&format!("{text} 12:00"), None, &mut notation) {
            Ok((time_ms, _)) => notation.zone.to_datetime(Timestamp::from_millisecond(time_ms).ok()?).date(),
            Err(Problem::Ambiguous(_)) => return Some("YYYY-MM-DD".into()),
            _ if is_clock(name) && text.contains([':', '/']) => return Some("YYYY-MM-DD".into()),
            _ if !is_wall_clock(name) => return None,
            _ => (text.get(..8).and_then(|digits| digits.parse().ok()))
                .or_else(|| Some(date::of_day_number(text.parse().ok()?)?.date()))?,
        };
        is_past(day, now_ms).then(|| day.to_string())
    })?;
    Some(format!("--start '{day} 00:00' with the time of the first row"))
}

/// Words in the name of a column that may hold the field, the likeliest first.
fn hints(field: Field) -> &'static [&'static str] {
    match field {
        Field::Player => &["player", "user", "nick", "name", "individual", "trajectory", "track", "vehicle", "id"],
        Field::Surface => &["map", "level", "dimension"],
        Field::X => &["x", "easting", "east", "longitude", "lon", "lng", "long"],
        Field::Y => &["y", "northing", "north", "latitude", "lat"],
        _ => &[
            "t",
            "time",
            "timestamp",
            "date",
            "at",
            "when",
            "elapsed",
            "seconds",
            "ms",
            "millis",
            "frame",
            "step",
            "created",
            "logged",
            "recorded",
            "stamp",
            "zeit",
            "zeitpunkt",
            "uhrzeit",
            "datum",
        ],
    }
}

/// The words of `created_at` or `createdAt`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    spaced.split(|letter: char| !letter.is_alphabetic()).map(str::to_lowercase).collect()
}

/// Whether a coordinate of this name is in degrees.
pub fn is_degrees(name: &str) -> bool {
    words(name).iter().any(|word| matches!(word.as_str(), "lat" | "latitude"))
}
