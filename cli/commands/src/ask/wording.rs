//! Times, lengths and warnings as people read them.

use anyhow::Result;
use itertools::Itertools;
use jiff::{Timestamp, tz::TimeZone};
use serde::Serialize;
use serde_json::{Value, json};
use spoor_api::{coverage::Coverage, history::Instance, tags};
use spoor_client::{history::why_partial, names, output, selection::Period};

use super::table::safe;

/// A moment in local time, in a form that `--time` and `--from` read back.
pub fn time(time_ms: i64) -> String {
    local(time_ms, "%Y-%m-%d %H:%M:%S")
}

/// The same, with the zone's name.
pub fn zoned_time(time_ms: i64) -> String {
    local(time_ms, "%Y-%m-%d %H:%M:%S %Z")
}

fn local(time_ms: i64, format: &str) -> String {
    match Timestamp::from_millisecond(time_ms) {
        Ok(time) => time.to_zoned_datetime(TimeZone::system()).strftime(format).to_string(),
        Err(_) => time_ms.to_string(),
    }
}

/// The end of a sentence that is limited in time, with its leading space.
pub fn period(period: &Period) -> String {
    let world = period.world.as_ref().map(|world| format!(" in world {}", safe(world.as_str())));
    let window = match (period.from, period.to) {
        (Some(from_ms), Some(to_ms)) => format!(" from {} to {}", time(from_ms), zoned_time(to_ms)),
        (Some(from_ms), None) => format!(" since {}", zoned_time(from_ms)),
        (None, Some(to_ms)) => format!(" up to {}", zoned_time(to_ms)),
        (None, None) => String::new(),
    };
    world.unwrap_or_default() + &window
}

/// The servers that a question names.
pub fn servers(instances: &[Instance]) -> String {
    instances.iter().map(names::label).join(" or ")
}

/// A length of time in its two largest units.
pub fn duration(millis: i64) -> String {
    match millis / 1000 {
        ..1 if millis > 0 => "<1s".into(),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// A length of time that may be days or years.
pub fn age(millis: i64) -> String {
    match millis / 86_400_000 {
        ..2 => duration(millis.max(0)),
        days => format!("{days} days"),
    }
}

/// Says so if an answer may lack something.
pub fn warn_if_partial(coverage: &Coverage) {
    if coverage.partial {
        output::note(format_args!("warning: this answer is partial: {}", why_partial(coverage)));
    }
}

/// Says which of these servers have a clock that is wrong at present.
pub fn warn_of_clocks<'a>(instances: impl IntoIterator<Item = &'a Instance>) {
    const HARMLESS_MS: i64 = 5000;
    const RECENT_MS: i64 = 3_600_000;

    for instance in instances.into_iter().filter(|it| it.last_heard_ms > spoor_runtime::now_ms() - RECENT_MS) {
        if let Some(skew_ms) = instance.clock_skew_ms.filter(|ms| ms.abs() > HARMLESS_MS) {
            let is_corrected = instance.clock_corrected == Some(true);
            output::note(format_args!("warning: {}", wrong_clock(&names::label(instance), skew_ms, is_corrected)));
        }
    }
}

/// Until Spoor is sure enough to correct a clock, its events may only be late.
fn wrong_clock(name: &str, skew_ms: i64, is_corrected: bool) -> String {
    let (by, way) = (duration(skew_ms.abs()), if skew_ms < 0 { "slow" } else { "fast" });
    if is_corrected {
        format!("the clock of {name} is {by} {way}. Spoor corrects its live play, but not its logs.")
    } else {
        format!(
            "the clock of {name} seems {by} {way}. Spoor has not corrected it, so its times may be off by that much."
        )
    }
}

/// What begins a sentence that says "nobody", which a partial answer cannot vouch for.
pub fn reservation(coverage: &Coverage) -> &'static str {
    if coverage.partial { "The answer is partial. In the rest: " } else { "" }
}

/// Adds the tag on the map that a place was taken from, if it was.
pub fn with_tag(mut answer: Value, tag: Option<&tags::Place>) -> Value {
    tag.into_iter().for_each(|tag| answer["tag"] = json!(tag));
    answer
}

/// Prints the result of `--json` about history, with the API's `partial` and `lacks`.
pub fn json_with(answer: &impl Serialize, coverage: &Coverage) -> Result<()> {
    #[derive(Serialize)]
    struct Covered<'a, A> {
        #[serde(flatten)]
        answer: A,
        #[serde(flatten)]
        coverage: &'a Coverage,
    }

    json(&Covered { answer, coverage })
}

/// Prints the result of `--json`.
pub fn json(answer: &impl Serialize) -> Result<()> {
    output::result(serde_json::to_string(answer)?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_corrected_clock_is_said_to_be() {
        assert!(wrong_clock("7", -30_000, true).contains("is 30s slow. Spoor corrects"));
        assert!(wrong_clock("7", -30_000, false).contains("seems 30s slow. Spoor has not corrected"));
    }

    #[test]
    fn durations_keep_two_units() {
        let worded = [0, 400, 59_999, 61_000, 90_060_000].map(duration);
        assert_eq!(worded, ["0s", "<1s", "59s", "1m 01s", "25h 01m"]);
    }
}
