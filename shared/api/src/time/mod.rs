//! Times in parameters: Unix milliseconds, RFC 3339, `now`, or relative to now, such as `-15m` or `-1h30m`.

mod local;
mod millis;

use jiff::{Span, SpanRelativeTo, Timestamp, tz::TimeZone};
use local::Local;
pub use millis::{NotMillis, SENSIBLE_MS, millis};
use spoor_model::Window;

/// Why a text is not a time. It reads as the rest of a sentence that starts with the parameter.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
pub enum TimeError {
    /// A date or a time of day that could be anywhere on Earth.
    #[error("needs a time of day and a zone, as in 2026-01-31T18:00:00Z or 2026-01-31T19:00:00+01:00")]
    NoZone,
    /// A number that is no sensible time.
    #[error(transparent)]
    Number(#[from] NotMillis),
    /// Probably a relative time without its unit.
    #[error("is negative: a time before now needs its unit, as in -90s, -15m or -7d")]
    Negative,
    /// None of the forms.
    #[error("must be Unix milliseconds, RFC 3339 (2026-01-31T18:00:00Z), now, or relative (-90s, -1h30m, -7d)")]
    Unreadable,
    /// None of the forms that a command takes.
    #[error(
        "must be a time such as 18:00, yesterday, 'yesterday 18:00', '29.12.2026 18:00', 2026-12-29, RFC 3339, \
        Discord's <t:1790000000>, Unix milliseconds, now, or relative (-90s, -1h30m, -7d)"
    )]
    UnreadableLocal,
}

impl TimeError {
    /// For the start of a window, where 0 means "from the beginning".
    pub fn or_beginning(self) -> Result<i64, Self> {
        if self == Self::Number(NotMillis(0.0)) { Ok(0) } else { Err(self) }
    }
}

/// A time in RFC 3339. Unlike a number, that leaves no doubt, so it also reaches what is stored under 1970.
pub fn spell(time_ms: i64) -> String {
    Timestamp::from_millisecond(time_ms.max(0)).unwrap_or(Timestamp::MAX).to_string()
}

/// Reads a time for the API, which refuses one that has no zone.
pub fn parse(text: &str, now_ms: i64) -> Result<i64, TimeError> {
    let text = text.trim_end();
    if text.is_empty() {
        return Err(TimeError::Unreadable);
    }
    if let Some(number) = text.parse::<f64>().ok().filter(|number| number.is_finite()) {
        if number < 0.0 {
            return Err(TimeError::Negative);
        }
        // A spreadsheet's `1.79E+12` is in range, but has lost its digits.
        let time_ms = millis(number)?;
        return text.bytes().all(|byte| byte.is_ascii_digit()).then_some(time_ms).ok_or(TimeError::Unreadable);
    }
    // A `+` that was not escaped in a URL arrives as a space.
    let with_plus = text.rsplit_once(' ').map(|(before, after)| format!("{before}+{after}"));
    if let Some(time_ms) = zoned_or_relative(text, now_ms).or_else(|| zoned_or_relative(&with_plus?, now_ms)) {
        return Ok(time_ms);
    }
    Err(if Local::read(text).is_some() { TimeError::NoZone } else { TimeError::Unreadable })
}

/// Reads a time for a command. A day stands for its start.
pub fn parse_local(text: &str, now_ms: i64, zone: &TimeZone) -> Result<i64, TimeError> {
    parse_period(text, now_ms, zone).map(|period| period.from_ms)
}

/// All the time that a command's argument names: a moment, or a whole day. One without a zone is in `zone`, and a time
/// of day alone is today's.
pub fn parse_period(text: &str, now_ms: i64, zone: &TimeZone) -> Result<Window, TimeError> {
    if let Some(seconds) = discord_seconds(text) {
        return Ok(Window::at(millis(f64::from(seconds) * 1e3)?));
    }
    match parse(text, now_ms) {
        Err(TimeError::NoZone | TimeError::Unreadable) => {
            Local::read(text).and_then(|local| local.period(now_ms, zone).ok()).ok_or(TimeError::UnreadableLocal)
        }
        result => result.map(Window::at),
    }
}

/// `<t:1790000000>`, or with a style, `<t:1790000000:R>`.
fn discord_seconds(text: &str) -> Option<u32> {
    let inside = text.trim().strip_prefix("<t:")?.strip_suffix('>')?;
    let (seconds, style) = inside.split_once(':').unwrap_or((inside, "f"));
    seconds.parse().ok().filter(|_| matches!(style.as_bytes(), [letter] if letter.is_ascii_alphabetic()))
}

fn zoned_or_relative(text: &str, now_ms: i64) -> Option<i64> {
    match text.strip_prefix("now").unwrap_or(text) {
        "" => Some(now_ms),
        offset if offset.starts_with(['-', '+']) => {
            let duration = offset.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
            now_ms.checked_add(duration.as_millis().try_into().ok()?)
        }
        _ => text.parse().ok().map(Timestamp::as_millisecond),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 2026-01-31T18:00:00Z.
    const NOW: i64 = 1_769_882_400_000;
    const HOUR: i64 = 3_600_000;

    #[test]
    fn every_form_is_read() {
        for (text, time_ms) in [
            ("1970-01-01T00:00:01Z", 1000),
            ("1769882400000", NOW),
            ("now", NOW),
            ("-15m", NOW - HOUR / 4),
            ("now-1h30m", NOW - HOUR * 3 / 2),
            ("-250ms", NOW - 250),
            ("-1w2d", NOW - 9 * 24 * HOUR),
            ("+1h", NOW + HOUR),
            ("2026-01-31T18:00:00.25Z", NOW + 250),
            ("2026-01-31T13:00:00-05:00", NOW),
        ] {
            assert_eq!(parse(text, NOW), Ok(time_ms), "{text}");
        }
    }

    #[test]
    fn a_plus_may_arrive_as_a_space() {
        assert_eq!(parse("2026-01-31T19:00:00 01:00", NOW), Ok(NOW));
        assert_eq!(parse(" 1h", NOW), Ok(NOW + HOUR));
    }

    #[test]
    fn a_time_without_a_zone_is_refused_by_the_api_and_local_for_commands() {
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        for (text, time_ms) in
            [("2026-01-31T20:00:00", NOW), ("2026-01-31 20:00", NOW), ("2026-02-01", NOW + 4 * HOUR), ("20:00", NOW)]
        {
            assert_eq!(parse(text, NOW), Err(TimeError::NoZone), "{text}");
            assert_eq!(parse_local(text, NOW, &zone), Ok(time_ms), "{text}");
        }
    }

    #[test]
    fn commands_take_times_as_people_write_them() {
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        for (text, time_ms) in [
            ("31.01.2026 20:00", NOW),
            ("31.1.2026, 9:00:30", NOW - 11 * HOUR + 30_000),
            ("yesterday 20:00", NOW - 24 * HOUR),
            ("Yesterday at 8:00 PM", NOW - 24 * HOUR),
            ("today 20:00", NOW),
            ("<t:1769882400>", NOW),
            ("<t:1769882400:R>", NOW),
        ] {
            assert_eq!(parse_period(text, NOW, &zone), Ok(Window::at(time_ms)), "{text}");
        }
        for text in ["31.02.2026", "31.01.26", "1/2/2026", "yesterday 25:00", "yesterdays", "<t:>", "<t:1769882400000>"]
        {
            assert_eq!(parse_period(text, NOW, &zone), Err(TimeError::UnreadableLocal), "{text}");
        }
    }

    #[test]
    fn a_day_is_all_of_it_however_long_it_is() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let day = Window { from_ms: NOW - 43 * HOUR, to_ms: NOW - 19 * HOUR - 1 };
        for text in ["yesterday", "2026-01-30", "30.01.2026"] {
            assert_eq!(parse_period(text, NOW, &zone), Ok(day), "{text}");
        }
        assert_eq!(parse_local("today", NOW, &zone), Ok(day.to_ms + 1));
        let long = parse_period("25.10.2026", NOW, &zone).unwrap();
        assert_eq!(long.to_ms + 1 - long.from_ms, 25 * HOUR);
    }

    #[test]
    fn a_number_must_be_sensible_and_only_a_start_may_be_0() {
        for text in ["0", "1.5", "2026", "1769882400", "1769882400.25", "99999999999999999999"] {
            assert!(matches!(parse_local(text, NOW, &TimeZone::UTC), Err(TimeError::Number(_))), "{text}");
            assert_eq!(parse(text, NOW).or_else(TimeError::or_beginning).ok(), (text == "0").then_some(0));
        }
        assert_eq!(parse("-15", NOW), Err(TimeError::Negative));
    }

    #[test]
    fn any_time_from_1970_on_can_be_spelled() {
        for time_ms in [0, 1, 1_790_000_000, NOW + 250, 99_999_999_999_999] {
            assert_eq!(parse(&spell(time_ms), NOW), Ok(time_ms));
        }
        assert!(parse(&spell(i64::MAX), NOW).is_ok());
    }

    #[test]
    fn anything_else_is_unreadable() {
        for text in ["", "-", "15m", "-1y", "soon", "nan", "inf", "1.79E+12", "-99999999999999999999d"] {
            assert_eq!(parse(text, NOW), Err(TimeError::Unreadable), "{text}");
        }
    }
}
