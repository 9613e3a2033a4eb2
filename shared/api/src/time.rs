//! Times in parameters: Unix milliseconds, RFC 3339, `now`, or relative to now, such as `-15m` or `-1h30m`.

use jiff::{Span, SpanRelativeTo, Timestamp, civil, tz::TimeZone};

/// Why a text is not a time. It reads as the rest of a sentence that starts with the parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum TimeError {
    /// A date or a time of day that could be anywhere on Earth.
    #[error("needs a time of day and a zone, as in 2026-01-31T18:00:00Z or 2026-01-31T19:00:00+01:00")]
    NoZone,
    /// None of the forms.
    #[error("must be Unix milliseconds, RFC 3339 (2026-01-31T18:00:00Z), now, or relative (-90s, -1h30m, -7d)")]
    Unreadable,
}

/// Reads a time for the API, which refuses one that has no zone.
pub fn parse(text: &str, now_ms: i64) -> Result<i64, TimeError> {
    let text = text.trim_end();
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return text.parse().map_err(|_| TimeError::Unreadable);
    }
    // A `+` that was not escaped in a URL arrives as a space.
    let with_plus = text.rsplit_once(' ').map(|(before, after)| format!("{before}+{after}"));
    if let Some(time_ms) = zoned_or_relative(text, now_ms).or_else(|| zoned_or_relative(&with_plus?, now_ms)) {
        return Ok(time_ms);
    }
    let is_local = text.parse::<civil::DateTime>().is_ok() || text.parse::<civil::Time>().is_ok();
    Err(if is_local { TimeError::NoZone } else { TimeError::Unreadable })
}

/// Reads a time for a command. One without a zone is in `zone`, and a time of day alone is today's.
pub fn parse_local(text: &str, now_ms: i64, zone: &TimeZone) -> Result<i64, TimeError> {
    match parse(text, now_ms) {
        Err(TimeError::NoZone) => local(text.trim_end(), now_ms, zone).map_err(|_| TimeError::Unreadable),
        result => result,
    }
}

fn local(text: &str, now_ms: i64, zone: &TimeZone) -> Result<i64, jiff::Error> {
    let local = match text.parse() {
        Ok(local) => local,
        Err(_) => zone.to_datetime(Timestamp::from_millisecond(now_ms)?).date().to_datetime(text.parse()?),
    };
    Ok(zone.to_timestamp(local)?.as_millisecond())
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
            ("0", 0),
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
    fn anything_else_is_unreadable() {
        for text in ["", "-", "-15", "15m", "-1y", "soon", "1.5", "99999999999999999999", "-99999999999999999999d"] {
            assert_eq!(parse(text, NOW), Err(TimeError::Unreadable), "{text}");
        }
    }
}
