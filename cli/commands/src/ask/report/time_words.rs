//! The time in a report, and the words that look like one and were not understood.

use itertools::Itertools;
use jiff::{Timestamp, tz::TimeZone};
use spoor_model::Window;

use super::{
    calendar::{self, CLOCK, WEEKDAYS},
    lengths,
    pattern::{Match, Words, pattern},
};

/// What is left of these after reading was probably meant as a time.
const TIMELIKE: &str = concat!(
    r"ago|earlier|recently|yesterday|today|tomorrow|tonight|overnight|morning|afternoon|evening|night|weekend|",
    r"o'?clock|noon|midnight|lunch(?:time)?|(?:second|minute|min|hour|hr|day|week|month|year)s?(?: ago)?|",
    r"[ecmp][sd]t|[cew]es?t|bst|msk|(?:utc|gmt) ?[+-]\d+|\d+(?::\d\d)+|\d+ ?(?:[ap]m|h\d*)|\d+[./-]\d+[./-]\d+|\d+/\d+"
);
const VAGUE: &str = r"(?:\b(?:a few|few|several|some|a while|last|this|next|\d+) )?";
const BARE_HOUR: &str = r"(?:at|around|since|before|after|until) \d\d?";

pub struct Written {
    /// A moment's ends are the same.
    pub time: Option<Window>,
    pub unread: Vec<String>,
    /// The text without the words that were understood.
    pub rest: String,
}

pub fn read(text: &str, now_ms: i64, zone: &TimeZone) -> Written {
    // When a message was sent, as Discord, a chat client and the game's log write it before the message.
    let heading =
        pattern!(r"^(?:.*— ((?:(?:today|yesterday) at )?{CLOCK})\r?\n|\[({CLOCK})\]|([\d-]+ [\d:]+) \[chat\])");
    let text = text.trim();
    // The message's own words count from when it was sent, which is the time meant only if they name none.
    let said = heading.all::<3>(text, |_| true).next().and_then(|Match { range, groups }| {
        let sent_ms = in_words(&groups.concat(), now_ms, zone).time?.from_ms;
        Some(in_words(&text[range.end..], sent_ms, zone))
    });
    said.filter(|said| said.time.is_some()).unwrap_or_else(|| in_words(text, now_ms, zone))
}

fn in_words(text: &str, now_ms: i64, zone: &TimeZone) -> Written {
    let whole = text.split_whitespace().join(" ");
    let mut words = Words(whole.clone());
    let is_utc = words.remove(pattern!(r"(?:\d|[ap]m) ?(?<it>utc|gmt)\b(?<no> ?[+-]\d)?"));
    let zone = if is_utc { TimeZone::UTC } else { zone.clone() };
    let written = stamp(&mut words).map(Window::at).or_else(|| calendar::dated(&mut words, now_ms, &zone));
    // A line of chat begins with its own time, and "ten minutes ago" counts from there.
    let anchor_ms = written.filter(|time| time.from_ms == time.to_ms).map_or(now_ms, |time| time.from_ms);
    let may_count = written.is_none() || anchor_ms != now_ms;
    let mut time = may_count.then(|| lengths::counted(&mut words, anchor_ms)).flatten().or(written);
    if let Some(time) = &mut time
        && words.remove(pattern!(r"(?<it>\b(?:since|after) (?:about |around )?)\x00"))
    {
        time.to_ms = now_ms;
    }
    let rest = if time.is_some() { words.0 } else { whole };
    let timelike =
        pattern!(r"({VAGUE}\b(?:{TIMELIKE}|{WEEKDAYS}))\b|({VAGUE}\b{BARE_HOUR})(?:[^\w:]|$)|\b(before|until) *\x00");
    let unread = timelike.all::<3>(&rest, |_| true).map(|found| found.groups.concat()).collect();
    Written { time, unread, rest }
}

/// A time that names its own zone.
fn stamp(words: &mut Words) -> Option<i64> {
    if let Some([seconds]) = words.take(pattern!(r"<t:(\d{{9,10}})(?::[a-z])?>")) {
        return seconds.parse().ok().map(|seconds: i64| seconds * 1000);
    }
    // After a space, "18:00-20:00" is a period and not an offset.
    let [zoned] = words.take(pattern!(
        r"(\d{{4}}-\d\d-\d\d(?:T{0}(?:Z|[+-]\d\d:\d\d)| {0}(?:Z|\+\d\d:\d\d)))",
        r"\d\d:\d\d(?::[\d.]+)?"
    ))?;
    zoned.to_ascii_uppercase().parse().ok().map(Timestamp::as_millisecond)
}
