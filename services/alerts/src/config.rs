//! The service's settings, which are also its flags.

use std::time::Duration;

use spoor_runtime::units;

use crate::delivery;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Alerts")]
#[group(skip)]
pub struct Config {
    #[command(flatten)]
    pub(crate) delivery: delivery::Config,
    /// How much play a restart reads again, which the stream keeps meanwhile. Tests that wait for a purge shorten it
    #[arg(long = "alerts-warm-up", value_name = "DURATION", value_parser = units::duration, hide = true)]
    pub(crate) warm_up: Option<Duration>,
}
