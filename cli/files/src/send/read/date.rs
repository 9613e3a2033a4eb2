//! Reads a date and a time of day in the common spellings.

use jiff::{
    SignedDuration, Timestamp,
    civil::{self, Date, DateTime, Time},
    fmt::{strtime::BrokenDownTime, temporal::DateTimeParser},
    tz::{AmbiguousOffset, Offset, TimeZone},
};

use super::{
    habits::{DateOrder, Notation},
    problem::Problem,
};

/// Words that say nothing of the date, besides the weekdays that jiff knows.
const FILLERS: [&str; 11] = ["", "t", "at", "of", "st", "nd", "rd", "th", "tues", "thur", "thurs"];

/// Unix milliseconds. A local time that happens twice has a later reading too, and the rest of a sentence to say so.
pub type Moment = (i64, Option<(i64, String)>);

/// The moment of `text`, in its own zone, or else in `zone`, or else in that of the notation.
/// A problem reads as the rest of a sentence that starts with the value.
pub fn read(text: &str, zone: Option<&TimeZone>, notation: &mut Notation) -> Result<Moment, Problem> {
    if let Ok(moment) = text.parse::<Timestamp>() {
        return Ok((moment.as_millisecond(), None));
    }
    let text = text.to_lowercase();
    let Some(colon) = text.find(':') else {
        return Err(Problem::Bad("is not a date with a time of day, such as 2026-09-21 14:13:20".into()));
    };
    let (date, rest) = text.split_at(text[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit()).len());
    // As C and `date` write it, the year comes last.
    let lacks_year = date.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty()).count() == 1;
    let (rest, year) = rest.rsplit_once(' ').filter(|(_, year)| lacks_year && is_year(year)).unwrap_or((rest, ""));
    let (time, own_zone) = time_of_day(rest)?;
    let local = calendar_date(&format!("{date} {year}"), notation)?.to_datetime(time);
    let at = |offset: Offset| offset.to_timestamp(local).map(Timestamp::as_millisecond).map_err(|_| unreadable());
    match own_zone.as_ref().or(zone).unwrap_or(&notation.zone).to_ambiguous_timestamp(local).offset() {
        AmbiguousOffset::Unambiguous { offset } => Ok((at(offset)?, None)),
        AmbiguousOffset::Fold { before, after } => {
            let doubt = format!(
                "happens twice, as the clocks go back, and the rows' order does not tell which is meant; write its \
                 offset after it, or, if all rows have the same offset, add --zone {before} or --zone {after}"
            );
            Ok((at(before)?, Some((at(after)?, doubt))))
        }
        AmbiguousOffset::Gap { .. } => Err(Problem::Ambiguous(
            "is skipped as the clocks go forward; name the file's zone with --zone, such as --zone UTC".into(),
        )),
    }
}

pub fn is_year(text: &str) -> bool {
    text.len() == 4 && text.parse::<u16>().is_ok_and(|year| (2000..2100).contains(&year))
}

/// The local time that a spreadsheet keeps as this number, if that is in this century.
pub fn of_day_number(days: f64) -> Option<DateTime> {
    let since = SignedDuration::from_millis((days * 86_400_000.0).round() as i64);
    civil::date(1899, 12, 30).at(0, 0, 0, 0).checked_add(since).ok().filter(|it| (2000..2100).contains(&it.year()))
}

/// Whether `text` is a time of day without a date.
pub fn is_time_of_day(text: &str) -> bool {
    text.split_once(':').is_some_and(|(hour, _)| hour.len() <= 2)
}

/// The zone that a column's note names, such as `UTC`, `UTC+2` or `Europe/Berlin`.
pub fn noted_zone(note: &str) -> Option<TimeZone> {
    note.split(',').map(str::trim).find_map(|part| match part.contains('/') {
        true => TimeZone::get(part).ok(),
        false => fixed_zone(&part.to_lowercase().replace(' ', "")),
    })
}

fn unreadable() -> Problem {
    Problem::Bad("is not a date and time, such as 2026-09-21 14:13:20".into())
}

/// `14:13`, `2:13:20 pm`, `14:13:20,250 utc+2` and the like.
fn time_of_day(text: &str) -> Result<(Time, Option<TimeZone>), Problem> {
    let text = text.replace(char::is_whitespace, "").replace(".m.", "m").replace(".m", "m").replace(',', ".");
    let clock_end = text.find(|letter| !matches!(letter, '0'..='9' | ':' | '.')).unwrap_or(text.len());
    let has_meridiem = matches!(text[clock_end..].get(..2), Some("am" | "pm"));
    let format = match (text[..clock_end].matches(':').count(), has_meridiem) {
        (1, false) => "%H:%M",
        (1, true) => "%I:%M%p",
        (_, false) => "%H:%M:%S%.f",
        (_, true) => "%I:%M:%S%.f%p",
    };
    let (clock, zone) = text.split_at(clock_end + if has_meridiem { 2 } else { 0 });
    // jiff would take `14:3` for 14:03, but it is more likely a row that was cut short.
    let is_whole = clock.split(':').skip(1).all(|part| part.as_bytes().get(1).is_some_and(u8::is_ascii_digit));
    let time = Time::strptime(format, clock).ok().filter(|_| is_whole).ok_or_else(unreadable)?;
    match fixed_zone(zone) {
        None if !zone.is_empty() => {
            Err(Problem::Bad("ends in an unknown zone; write an offset such as +02:00, or none and add --zone".into()))
        }
        zone => Ok((time, zone)),
    }
}

/// `utc`, `+02:00`, `gmt-5` and the like.
fn fixed_zone(zone: &str) -> Option<TimeZone> {
    let offset = match ["utc", "gmt", "z"].iter().find_map(|name| zone.strip_prefix(name)) {
        Some("") => return Some(TimeZone::UTC),
        offset => offset.unwrap_or(zone).replace(':', ""),
    };
    // jiff wants two digits for the hours.
    let (sign, digits) = offset.split_at_checked(1).filter(|(sign, _)| matches!(*sign, "+" | "-"))?;
    DateTimeParser::new().parse_time_zone(format!("{sign}{}{digits}", "0".repeat(digits.len() % 2))).ok()
}

fn calendar_date(text: &str, notation: &mut Notation) -> Result<Date, Problem> {
    let parse = |formats: [&str; 2], word| formats.iter().find_map(|format| BrokenDownTime::parse(format, word).ok());
    let words =
        text.split(|letter: char| !letter.is_alphabetic()).map(|word| if word == "sept" { "sep" } else { word });
    let mut words = words.filter(|word| !FILLERS.contains(word) && parse(["%a", "%A"], *word).is_none());
    let month = match (words.next(), words.next()) {
        (None, _) => None,
        (Some(name), None) => {
            Some(parse(["%b", "%B"], name).and_then(|it| it.month()).ok_or_else(unreadable)?.to_string())
        }
        _ => return Err(unreadable()),
    };
    let is_year_first = notation.options.date_order == Some(DateOrder::Ymd);
    let numbers = Vec::from_iter(text.split(|letter: char| !letter.is_ascii_digit()).filter(|it| !it.is_empty()));
    let date = match (month.as_deref(), &numbers[..]) {
        (None, []) => {
            return Err(Problem::Bad(
                "has no date; put one before it, or name its column with --column date=HEADER".into(),
            ));
        }
        (Some(month), &[year, day]) | (None, &[year, month, day]) if year.len() == 4 => date(year, month, day),
        (Some(month), &[year, day]) if day.len() < 4 && is_year_first => date(year, month, day),
        (Some(month), &[day, year]) => date(year, month, day),
        (None, &[first, second, third]) => return numeric_date([first, second, third], text.contains('.'), notation),
        _ => None,
    };
    date.ok_or_else(unreadable)
}

/// A date that does not begin with a year of four digits.
fn numeric_date([first, second, third]: [&str; 3], has_dots: bool, notation: &mut Notation) -> Result<Date, Problem> {
    let in_order = |order| match order {
        DateOrder::Dmy => date(third, second, first),
        DateOrder::Mdy => date(third, first, second),
        DateOrder::Ymd => date(first, second, third),
    };
    if let Some(order) = notation.options.date_order {
        return in_order(order).ok_or_else(|| Problem::Bad("is not a date in the order of --date-order".into()));
    }
    // Nobody puts the month first with dots.
    let order = match (in_order(DateOrder::Dmy), in_order(DateOrder::Mdy)) {
        (None, None) => return Err(unreadable()),
        (Some(one), Some(other)) if one == other => return Ok(one),
        (Some(one), Some(other)) => {
            notation.habits.date_order.verdict(has_dots.then_some(DateOrder::Dmy)).map_err(|why| {
                Problem::Ambiguous(format!("is {one} or {other}, and {why}; add --date-order dmy or --date-order mdy"))
            })?
        }
        (day_first, _) => {
            let order = if day_first.is_some() { DateOrder::Dmy } else { DateOrder::Mdy };
            notation.habits.date_order.add(order);
            order
        }
    };
    match (in_order(order), in_order(DateOrder::Ymd)) {
        (Some(one), Some(other)) if first.len() == 2 && !has_dots && order == DateOrder::Dmy && one != other => {
            Err(Problem::Ambiguous(format!("is {one} or {other}; add --date-order dmy or --date-order ymd")))
        }
        (date, _) => date.ok_or_else(unreadable),
    }
}

fn date(year: &str, month: &str, day: &str) -> Option<Date> {
    let year = if year.len() == 2 { format!("20{year}") } else { year.to_owned() };
    Date::new(year.parse().ok().filter(|_| year.len() == 4)?, month.parse().ok()?, day.parse().ok()?).ok()
}
