//! Days and times of day as people write them, which mean nothing without a zone.

use jiff::{
    Timestamp,
    civil::{Date, DateTime, Time},
    tz::TimeZone,
};
use spoor_model::Window;

/// A day, and perhaps a time on it.
pub(super) struct Local(Day, Option<Time>);

enum Day {
    Today,
    Yesterday,
    On(Date),
}

impl Local {
    pub(super) fn read(text: &str) -> Option<Self> {
        let text = text.trim().to_ascii_lowercase();
        let (first, rest) = text.split_once([' ', ',']).unwrap_or((&text, ""));
        let rest = rest.trim_start().trim_start_matches("at ");
        match day(first) {
            Some(day) if rest.is_empty() => Some(Self(day, None)),
            Some(day) => Some(Self(day, Some(time(rest)?))),
            None => match text.parse::<DateTime>() {
                Ok(both) => Some(Self(Day::On(both.date()), Some(both.time()))),
                Err(_) => Some(Self(Day::Today, Some(time(&text)?))),
            },
        }
    }

    /// Its moment, or without a time its whole day.
    pub(super) fn period(self, now_ms: i64, zone: &TimeZone) -> Result<Window, jiff::Error> {
        let today = zone.to_datetime(Timestamp::from_millisecond(now_ms)?).date();
        let date = match self.0 {
            Day::Today => today,
            Day::Yesterday => today.yesterday()?,
            Day::On(date) => date,
        };
        let moment = |local: DateTime| zone.to_timestamp(local).map(Timestamp::as_millisecond);
        Ok(match self.1 {
            Some(time) => Window::at(moment(date.to_datetime(time))?),
            None => Window { from_ms: moment(date.into())?, to_ms: moment(date.tomorrow()?.into())? - 1 },
        })
    }
}

fn day(word: &str) -> Option<Day> {
    match word {
        "today" => Some(Day::Today),
        "yesterday" => Some(Day::Yesterday),
        // A year of two digits would be read as one in antiquity.
        _ => (["%Y-%m-%d", "%d.%m.%Y"].iter())
            .find_map(|form| Date::strptime(form, word).ok().filter(|date| date.year() >= 1000))
            .map(Day::On),
    }
}

fn time(text: &str) -> Option<Time> {
    let spoken =
        || ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"].iter().find_map(|it| Time::strptime(it, text).ok());
    text.parse().ok().or_else(spoken)
}
