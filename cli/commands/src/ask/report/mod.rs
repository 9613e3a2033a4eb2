//! Reads the server and the time in a player's report, as `web/logic/report.js` does for the map. `tests/reports.json`
//! holds both to the same examples. Nothing here does I/O or reads a clock.

mod calendar;
mod lengths;
mod pattern;
mod server_words;
mod time_words;

use jiff::tz::TimeZone;
use spoor_api::history::Instance;
use spoor_model::Window;

pub use self::{lengths::HOUR_MS, server_words::Mention};

/// What stands in a text for a tag or a name that was taken out of it.
const OMITTED: &str = "\u{1}";
/// A report is a message, and the rest of a pasted log would only cost time.
const LONGEST: usize = 4000;

/// What a report says besides its place.
pub struct Report {
    /// Each mention of a server. Those that could be about something else count only if there is no other.
    pub servers: Vec<Mention>,
    /// The time that it names. A moment's ends are the same.
    pub time: Option<Window>,
    /// Words that look like a time, and were not understood.
    pub unread: Vec<String>,
    /// Its words without the server and the time.
    pub rest: String,
}

impl Report {
    /// `parts` are the stretches of its text round the tags.
    pub fn read(parts: &[String], instances: &[Instance], now_ms: i64, zone: &TimeZone) -> Self {
        let text = String::from_iter(parts.join(OMITTED).chars().take(LONGEST));
        let (mut servers, rest) = server_words::take_names(&text, instances);
        let time_words::Written { time, unread, rest } = time_words::read(&rest, now_ms, zone);
        servers.extend(server_words::labels(&rest, instances));
        if servers.iter().any(|mention| mention.is_sure) {
            servers.retain(|mention| mention.is_sure);
        }
        let rest = servers.iter().fold(rest, |rest, mention| rest.replacen(&mention.words, OMITTED, 1));
        Self { servers, time, unread, rest: rest.replace(char::is_control, " ").trim().into() }
    }
}
