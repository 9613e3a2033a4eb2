//! The settings of each service, as flags.

mod compactor;
mod fanout;
mod query;

use std::time::Duration;

use spoor_client::units;
use spoor_runtime::Timeouts;

pub use self::{compactor::Compactor, fanout::Fanout, query::Query};

/// How long every service waits for its clients.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Connections")]
pub struct ClientTimeouts {
    /// A connection is closed if a request's head takes longer to arrive
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = units::duration)]
    head_timeout: Duration,
    /// A request's body gets 408 if it stalls for this long, or falls this far behind 8 KiB/s
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = units::duration)]
    body_timeout: Duration,
    /// A connection is closed if its client takes nothing of an answer for this long
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = units::duration)]
    answer_timeout: Duration,
    /// A connection is closed after this long between requests. Keep it longer than a proxy keeps its idle ones
    #[arg(long, value_name = "DURATION", default_value = "130s", value_parser = units::duration)]
    idle_timeout: Duration,
}

impl ClientTimeouts {
    pub fn timeouts(&self) -> Timeouts {
        Timeouts {
            head: self.head_timeout,
            body: self.body_timeout,
            answer: self.answer_timeout,
            idle: self.idle_timeout,
        }
    }
}

/// The limits of ingest.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Ingest")]
pub struct Ingest {
    /// What the requests in flight may hold together. Further ones get 429
    #[arg(long, value_name = "SIZE", default_value = "128MiB", value_parser = units::size)]
    pub max_in_flight_bytes: usize,
    /// In a busy cluster, small requests wait up to this long to share a write to NATS's disk. 0 turns that off
    #[arg(long, value_name = "DURATION", default_value = "100ms", value_parser = units::duration_or_zero)]
    pub gather_window: Duration,
}

#[cfg(test)]
mod tests {
    use clap::{Command, FromArgMatches};
    use spoor_query::RailLimits;

    use super::*;

    fn defaults<T: clap::Args + FromArgMatches>() -> T {
        T::from_arg_matches(&T::augment_args(Command::new("spoor")).get_matches_from(["spoor"])).unwrap()
    }

    #[test]
    fn the_flags_default_to_what_the_services_do() {
        assert_eq!(defaults::<ClientTimeouts>().timeouts(), Timeouts::default());
        let Ingest { max_in_flight_bytes, gather_window } = defaults();
        assert_eq!((max_in_flight_bytes, gather_window), (128 << 20, Duration::from_millis(100)));
        assert_eq!(defaults::<Fanout>().config(), spoor_fanout::Config::default());
        assert_eq!(
            format!("{:?}", defaults::<Compactor>().config()),
            format!("{:?}", spoor_compactor::Config::default())
        );
        assert_eq!(defaults::<Query>().rail_limits(), RailLimits::default());
        assert_eq!(format!("{:?}", defaults::<Query>().config()), format!("{:?}", spoor_query::Config::default()));
    }
}
