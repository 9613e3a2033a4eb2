//! Times by the calendar and the clock: "last night", "yesterday at 6pm" or "29.12.2026 18:00-20:00".

use std::sync::LazyLock;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp, civil::Date, tz::TimeZone};
use spoor_model::Window;

use super::{
    lengths::{self, SPELLED},
    pattern::{Words, pattern},
};

pub const CLOCK: &str = r"(?:\d\d?(?::\d\d){0,2} ?[ap]\.?m\b|\d\d?(?::\d\d){1,2}|noon|midnight)";
pub const WEEKDAYS: &str = "sunday|monday|tuesday|wednesday|thursday|friday|saturday";
const MONTHS: &str = "january|february|march|april|may|june|july|august|september|october|november|december";
static MONTH: LazyLock<String> =
    LazyLock::new(|| MONTHS.split('|').map(|name| format!("{name}|{}", &name[..3])).join("|"));

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

/// From and to, in seconds from a day's midnight.
type Hours = [i64; 2];

/// A date or a time of day that does not exist.
struct Impossible;

/// Takes out a day, a part of one, a time of day or two, in any combination. With no day, it is the latest that has
/// begun.
pub fn dated(words: &mut Words, now_ms: i64, zone: &TimeZone) -> Option<Window> {
    let today = zone.to_datetime(Timestamp::from_millisecond(now_ms).ok()?).date();
    let named = day(words, today).transpose().ok()?;
    let parts = match named {
        None => pattern!(r"\b(this|last|in the|to|over) ?(morning|afternoon|evening|night)\b"),
        Some(_) => pattern!(r"\b(in the |at )?(morning|afternoon|evening|night)\b"),
    };
    let [which, part] = words.take(parts).unwrap_or_default();
    let part = match &*part {
        "morning" => Some([4, 12]),
        "afternoon" => Some([12, 18]),
        "evening" => Some([17, 24]),
        "night" => Some([18, 30]),
        _ => None,
    };
    let part = part.map(|hours| hours.map(|hour| hour * HOUR));
    let hours = hours(words, named.is_some() || part.is_some(), part).transpose().ok()?;
    let [from, to] = hours.or(part).or(named.map(|_| [0, DAY]))?;

    let at = |day: Date, seconds| {
        let local = day.at(0, 0, 0, 0).checked_add(SignedDuration::from_secs(seconds)).ok()?;
        zone.to_timestamp(local).map(Timestamp::as_millisecond).ok()
    };
    let day = match named {
        Some(day) => day,
        None if which == "last" || at(today, from)? > now_ms => today.yesterday().ok()?,
        None => today,
    };
    let from_ms = at(day, from)?;
    // A time that the clocks skip is read as one after them, which may be past the end.
    Some(Window { from_ms, to_ms: from_ms.max(at(day, to)? - i64::from(hours.is_none())) })
}

fn day(words: &mut Words, today: Date) -> Option<Result<Date, Impossible>> {
    let date = |year: &str, month: &str, day: &str| {
        let named = MONTHS.split('|').zip(1..).find(|(name, _)| name.starts_with(month)).map(|(_, number)| number);
        let in_year = |year| Date::new(year, named.or(month.parse().ok())?, day.parse().ok()?).ok();
        let latest = || in_year(today.year()).filter(|date| *date <= today).or_else(|| in_year(today.year() - 1));
        year.parse().map_or_else(|_| latest(), in_year).filter(|date| date.year() >= 1970).ok_or(Impossible)
    };
    let back = |days: i64| today.checked_sub(SignedDuration::from_hours(24 * days)).map_err(|_| Impossible);

    let weekday = words.take(pattern!(r"\b(last )?({WEEKDAYS})\b"));
    if let Some([year, month, day]) = words.take(pattern!(r"\b(\d{{4}})-(\d\d)-(\d\d)(?:T|\b)")) {
        return Some(date(&year, &month, &day));
    }
    let dotted = pattern!(r"\b(\d\d?)\.(\d\d?)\.(\d{{4}})\b");
    let spelled = pattern!(r"\b(\d\d?)(?:st|nd|rd|th)?(?: of)? ({})\b(?:,? (\d{{4}})\b)?", *MONTH);
    if let Some([day, month, year]) = words.take(dotted).or_else(|| words.take(spelled)) {
        return Some(date(&year, &month, &day));
    }
    let month_first = pattern!(r"(on )?\b(?<it>({}) (\d\d?)(st|nd|rd|th)?\b(?<no>:)?(?:,? (\d{{4}})\b)?)", *MONTH);
    // "May 3 trains be there" names no day.
    let is_date = |[on, month, _, ending, _]: &[String; 5]| month != "may" || !(on.is_empty() && ending.is_empty());
    if let Some([_, month, day, _, year]) = words.take_if(month_first, is_date) {
        return Some(date(&year, &month, &day));
    }
    if let Some([before]) = words.take(pattern!(r"\b(day before )?(?:yesterday|yday)\b")) {
        return Some(back(if before.is_empty() { 1 } else { 2 }));
    }
    if words.remove(pattern!(r"\b(?:earlier )?today\b")) {
        return Some(Ok(today));
    }
    // The second half of "2 to 3 days ago" names no day.
    let ago = pattern!(r"(?:(?<no>to |or |and |–)|^|[^\w.,-])(?<it>(\d{{1,3}}|{}) ?(?:days?|d) ago\b)", *SPELLED);
    if let Some([days]) = words.take(ago) {
        return Some(back(lengths::amount(&days).ceil() as i64));
    }
    let [last, name] = weekday?;
    let wanted = WEEKDAYS.split('|').position(|weekday| weekday == name)? as i64;
    let days = (i64::from(today.weekday().to_sunday_zero_offset()) - wanted).rem_euclid(7);
    Some(back(if days == 0 && !last.is_empty() { 7 } else { days }))
}

/// A time of day or two. The `part` of the day decides whether "6:30" is before or after noon.
fn hours(words: &mut Words, is_dated: bool, part: Option<Hours>) -> Option<Result<Hours, Impossible>> {
    let range = pattern!(r"(?:^|[^\w:])(?<it>(?:({CLOCK})|(\d\d?)) ?(?:-|–|to|and|until|till) ?({CLOCK}))");
    if let Some([clock, bare, end]) = words.take_if(range, |[_, bare, end]| bare.is_empty() || half(end).is_some()) {
        let start = clock + &bare;
        return Some(seconds(&end, half(&end), part).and_then(|to| {
            // In "6-8pm", both ends are in the evening. In "11-1pm", they are not.
            let shared = seconds(&start, half(&end), part).ok().filter(|from| !start.contains('m') && *from <= to);
            let from = shared.map_or_else(|| seconds(&start, half(&start), part), Ok)?;
            Ok([from, if to < from { to + DAY } else { to }])
        }));
    }
    // Alone, "1:30" may be a ratio.
    let single = pattern!(r"(?:^|~|\b(?:at|around|about|since|after|before|until) |([^\w:]))(?<it>({CLOCK}))");
    let is_sure = |[other, clock]: &[String; 2]| {
        is_dated || other.is_empty() || clock.find(':') == Some(2) || half(clock).is_some()
    };
    let [clock] = match words.take_if(single, is_sure) {
        Some([_, clock]) => [clock],
        None => part.and_then(|_| words.take(pattern!(r"\b(?:at|around) (?<it>(\d\d?))\b")))?,
    };
    Some(seconds(&clock, half(&clock), part).map(|seconds| [seconds; 2]))
}

/// Where the half of the day that a clock names begins, in hours.
fn half(clock: &str) -> Option<i64> {
    clock.ends_with('m').then(|| if clock.contains('p') { 12 } else { 0 })
}

fn seconds(clock: &str, half: Option<i64>, part: Option<Hours>) -> Result<i64, Impossible> {
    let mut numbers = clock.split(|it: char| !it.is_ascii_digit()).filter_map(|digits| digits.parse::<i64>().ok());
    let hour = numbers.next().unwrap_or(if clock == "noon" { 12 } else { 0 });
    let (minute, second) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    if hour > if half.is_some() { 12 } else { 23 } || minute > 59 || second > 59 {
        return Err(Impossible);
    }
    let seconds = half.map_or(hour, |half| hour % 12 + half) * HOUR + minute * 60 + second;
    let step = if half.is_some() || hour > 12 { DAY } else { DAY / 2 };
    let mut readings = (seconds..=seconds + DAY).step_by(step as usize);
    Ok(part.and_then(|[from, to]| readings.find(|reading| (from..=to).contains(reading))).unwrap_or(seconds))
}
