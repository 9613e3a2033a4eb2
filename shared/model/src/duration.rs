//! Durations as people type them, in a flag or in a zone.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// Ten years, so that adding a duration to a clock cannot overflow.
const MAX_DURATION: Duration = Duration::from_hours(3650 * 24);

/// The error reads as the rest of a sentence that names the flag or field.
pub fn duration_or_zero(text: &str) -> Result<Duration, String> {
    if text.contains('M') && !text.to_ascii_lowercase().ends_with("ms") {
        return Err("M could be minutes or months: write 6min for minutes, or 180d for six months".into());
    }
    let text = text.trim().to_ascii_lowercase();
    let span = match text.strip_suffix('d').and_then(|days| days.trim_end().parse::<f64>().ok()) {
        // jiff has no fractions of a day, since a calendar's days differ in length.
        Some(days) => format!("{:.6}h", days * 24.0).parse().ok(),
        None if text == "0" => Some(Span::new()),
        None => text.parse().ok(),
    };
    match span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()) {
        Some(duration) if duration <= MAX_DURATION => Ok(duration),
        Some(_) => Err("must be at most 3650d".into()),
        None => Err("expected a number and a unit, such as 250ms, 60s, 30m, 2h or 7d".into()),
    }
}
