//! Times that are counted back from now: "in the last 2 hrs", or "half an hour ago".

use std::sync::LazyLock;

use itertools::Itertools;
use spoor_model::Window;

use super::pattern::{Words, pattern};

pub const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;

#[rustfmt::skip]
const AMOUNTS: [(&str, f64); 23] = [
    ("a", 1.0), ("an", 1.0), ("one", 1.0), ("two", 2.0), ("three", 3.0), ("four", 4.0), ("five", 5.0), ("six", 6.0),
    ("seven", 7.0), ("eight", 8.0), ("nine", 9.0), ("ten", 10.0), ("eleven", 11.0), ("twelve", 12.0), ("fifteen", 15.0),
    ("twenty", 20.0), ("thirty", 30.0), ("forty", 40.0), ("fifty", 50.0), ("sixty", 60.0), ("ninety", 90.0),
    ("half", 0.5), ("couple", 2.0),
];
const UNITS: [(&str, i64); 6] = [
    ("seconds|second|secs|sec|s", 1000),
    ("minutes|minute|mins|min|m", 60_000),
    ("hours|hour|hrs|hr|h", HOUR_MS),
    ("days|day|d", DAY_MS),
    ("weeks|week|wks|wk|w", 7 * DAY_MS),
    ("months|month", 30 * DAY_MS),
];

const DIGITS: &str = r"\d+(?:[.,]\d+)?";
/// The end of a word that " ago" does not follow. Unlike a group `no`, it lets a shorter match be tried.
const NOT_AGO: &str = "(?:$|[^a-z ]| (?:$|[^a]|a(?:$|[^g]|g(?:$|[^o]))))";
/// An amount in words.
pub static SPELLED: LazyLock<String> = LazyLock::new(|| spelled(|_| true));
/// Those that another word may continue, as in "forty-five", and the others.
static TENS: LazyLock<String> = LazyLock::new(|| spelled(|word| word.ends_with("ty")));
static ONES: LazyLock<String> = LazyLock::new(|| spelled(|word| !word.ends_with("ty")));

fn spelled(is_wanted: fn(&str) -> bool) -> String {
    format!(r"(?:{})\b", AMOUNTS.iter().map(|(word, _)| word).filter(|word| is_wanted(word)).join("|"))
}

/// The patterns that others are made of.
struct Parts {
    amount: String,
    unit: String,
    length: String,
    /// The first half of "2-3".
    shorter: String,
}

static PARTS: LazyLock<Parts> = LazyLock::new(|| {
    let (tens, ones) = (&*TENS, &*ONES);
    let amount = format!("(?:{DIGITS}|{})", *SPELLED);
    let unit = format!("(?:{})", UNITS.iter().map(|(spellings, _)| spellings).join("|"));
    let term = format!("(?:an? )?(?:{tens}[ -]{amount}|{amount}(?: of| an?| and a half)?)[ -]?{unit}");
    let length = format!("{term}(?:(?:,| and)? ?{term}){{0,3}}(?: and a half)?");
    let shorter = format!("(?:(?:{DIGITS}|{ones})-|{amount}(?: -| ?(?:–|to|or))) ?");
    Parts { amount, unit, length, shorter }
});

/// Takes such a time out of `words`.
pub fn counted(words: &mut Words, now_ms: i64) -> Option<Window> {
    let back = |length_ms: i64| now_ms.saturating_sub(length_ms);
    // Of "2-3 hours" and "an hour or two", the longer counts.
    if let Some([length, unit, or_two]) = words.take(pattern!(
        r"(?<it>\b(?:last|past|previous|within(?: the)?) ?(?:(?:{})?({})|(hour|hr|minute|day|week|month))( or two\b)?){NOT_AGO}",
        PARTS.shorter,
        PARTS.length
    )) {
        let length_ms = length_ms(&(length + &unit)).saturating_mul(if or_two.is_empty() { 1 } else { 2 });
        return Some(Window { from_ms: back(length_ms).max(0), to_ms: now_ms });
    }
    if let Some([shorter, longer, unit]) =
        words.take(pattern!(r"\b({0}) ?(?:-|–|to|or|and) ?({0}) ?({1}) ago\b", PARTS.amount, PARTS.unit))
    {
        let [from_ms, to_ms] = [longer, shorter].map(|amount| back(length_ms(&format!("{amount} {unit}"))));
        return (0..to_ms).contains(&from_ms).then_some(Window { from_ms, to_ms });
    }
    let Some([length]) = words.take(pattern!(r"\b({})\b ?(?:or so )?(?:ago|back|earlier)\b", PARTS.length)) else {
        let just_now = pattern!(r"\b(?:just now|a moment ago|(?:a )?few (?:seconds|minutes|mins) ago)\b");
        return words.remove(just_now).then(|| Window::at(now_ms));
    };
    let time_ms = back(length_ms(&length)).max(0);
    // "Two weeks ago" names no hour.
    let slack_ms = if now_ms - time_ms >= 7 * DAY_MS { 7 * DAY_MS / 2 } else { 0 };
    Some(Window { from_ms: (time_ms - slack_ms).max(0), to_ms: time_ms + slack_ms })
}

/// Of words in lower case such as "an hour and a half", "1h30m" or "week".
fn length_ms(text: &str) -> i64 {
    let words = Vec::from_iter(pattern!(r"[\d.,]*\d|[a-z]+").all::<0>(text, |_| true).map(|it| &text[it.range]));
    let (mut total_ms, mut count, mut unit_ms) = (0.0, 0.0, 0.0);
    for (index, word) in words.iter().enumerate() {
        let is_article = matches!(*word, "a" | "an")
            && (matches!(words.get(index + 1), Some(&("half" | "couple"))) || words[..index].last() == Some(&"half"));
        if let Some((_, ms)) = UNITS.iter().find(|(spellings, _)| spellings.split('|').contains(word)) {
            unit_ms = *ms as f64;
            total_ms += if count == 0.0 { unit_ms } else { count * unit_ms };
            count = 0.0;
        } else if !is_article {
            count += amount(word);
        }
    }
    (total_ms + if count == 0.0 { 0.0 } else { count * unit_ms }).round() as i64
}

/// The number that a word stands for, or 0.
pub fn amount(word: &str) -> f64 {
    let spelled = AMOUNTS.iter().find(|(spelling, _)| *spelling == word).map(|(_, amount)| *amount);
    spelled.or_else(|| word.trim_start_matches(',').replace(',', ".").parse().ok()).unwrap_or_default()
}
