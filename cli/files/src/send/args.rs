//! The flags of `spoor send`.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use jiff::tz::TimeZone;
use spoor_api::{events::MAX_AHEAD_MS, time::SENSIBLE_MS};
use spoor_client::{producer::Producer, server::Server, units};
use spoor_model::InstanceId;
use spoor_runtime::now_ms;

use super::{read, timeline::Timeline};

pub const DEFAULT_INSTANCE: &str = "default";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Events as NDJSON, a JSON array, CSV or Factorio's output. `-` or a pipe is sent live, as it arrives
    pub(super) file: PathBuf,
    /// The instance of rows that name none [default: default]
    #[arg(long, value_name = "ID")]
    pub(super) instance: Option<InstanceId>,
    /// The wall time of the first row, for rows without timeMs: RFC 3339, local time, Unix milliseconds, or relative
    /// such as -2h [default: the recording ends when the file was last written]
    #[arg(long, value_name = "TIME", value_parser = Start::parse, allow_hyphen_values = true)]
    pub(super) start: Option<Start>,
    /// Play the recording live, at this many times its own pace
    #[arg(long, value_name = "N", value_parser = units::positive, conflicts_with_all = ["start", "follow"])]
    pub(super) speed: Option<f64>,
    /// Send live, wait for the file to grow, and resume where the last run stopped
    #[arg(long, value_parser = clap::builder::BoolishValueParser::new())]
    pub(super) follow: bool,
    /// Report what the file is read as and the rows that would be rejected, and send nothing
    #[arg(long, value_parser = clap::builder::BoolishValueParser::new())]
    pub(super) check: bool,
    /// Where --follow keeps its place [default: a file in ~/.local/state/spoor]
    #[arg(long, value_name = "FILE")]
    pub(super) bookmark: Option<PathBuf>,
    /// How long a recording waits for a server that has stopped taking events
    #[arg(long, value_name = "DURATION", default_value = "4m", value_parser = units::duration)]
    pub(super) give_up_after: Duration,
    #[command(flatten)]
    pub(super) reading: read::Options,
    #[command(flatten)]
    pub(super) server: Server,
}

#[derive(Debug, Clone)]
pub(super) struct Start {
    pub(super) time_ms: i64,
    /// Whether it is later each time that the same command is run.
    pub(super) is_relative: bool,
}

impl Start {
    fn parse(text: &str) -> Result<Self, String> {
        let read =
            |now_ms| spoor_api::time::parse_local(text, now_ms, &TimeZone::system()).map_err(|it| it.to_string());
        let time_ms = read(now_ms())?;
        if !(SENSIBLE_MS.start..=now_ms() + MAX_AHEAD_MS).contains(&time_ms) {
            return Err("must be from the year 2000 to an hour from now".into());
        }
        Ok(Self { time_ms, is_relative: read(0) != Ok(time_ms) })
    }
}

impl Args {
    pub(super) fn instance(&self) -> InstanceId {
        self.instance.clone().unwrap_or_else(|| InstanceId::new(DEFAULT_INSTANCE).expect("it is a valid id"))
    }

    /// What dates rows from `--start`, if that is given.
    pub(super) fn timeline(&self) -> Option<Timeline> {
        self.start.as_ref().map(|start| Timeline::new(start.time_ms, self.instance()).estimated(start.is_relative))
    }

    pub(super) fn producer(&self, id: String) -> Result<Producer> {
        Ok(Producer::new(&self.server, id)?.with_parameter("instance", self.instance().as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_knows_whether_it_moves_with_the_clock() {
        let is_relative = |text| Start::parse(text).unwrap().is_relative;
        assert_eq!(["2020-01-01T01:00:00+01:00", "1577836800000", "-1h"].map(is_relative), [false, false, true]);
    }
}
