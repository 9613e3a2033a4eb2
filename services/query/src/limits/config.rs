//! The settings of the limits, which are also their flags.

use std::time::Duration;

use spoor_runtime::units;
use spoor_zones::MAX_ZONES;

/// The limits of one replica.
#[derive(Debug, Clone, Copy, clap::Args)]
#[command(next_help_heading = "Query")]
#[group(skip)]
pub struct Config {
    /// The memory for caches: half for indexes, and half for blocks of points
    #[arg(long = "query-cache-bytes", value_name = "SIZE", default_value = "64MiB", value_parser = units::size)]
    pub cache_bytes: usize,
    /// Questions that are worked on at once. Others wait their turn. Anonymous callers have half as many more
    #[arg(long = "query-concurrency", value_name = "N", default_value = "8", value_parser = units::count::<usize>)]
    pub max_concurrent: usize,
    /// How long a question may take, its wait included
    #[arg(long = "query-timeout", value_name = "DURATION", default_value = "30s", value_parser = units::duration)]
    pub timeout: Duration,
    /// The most segments whose indexes one question may read
    #[arg(long = "query-max-segments", value_name = "N", default_value = "20000", value_parser = units::count::<u64>)]
    pub max_segments: u64,
    /// The most stored points that one question may work through
    #[arg(long = "query-max-points", value_name = "N", default_value = "50000000", value_parser = units::count::<u64>)]
    pub max_points: u64,
    /// The most cells in a heatmap
    #[arg(long = "query-max-cells", value_name = "N", default_value = "500000", value_parser = units::count::<usize>)]
    pub max_cells: usize,
    /// Rail planners that may be open at once. Anonymous callers have half as many more
    #[arg(long, value_name = "N", default_value = "4", value_parser = units::count::<usize>)]
    pub rail_plans: usize,
    /// The most nodes that one rail plan may expand
    #[arg(long, value_name = "N", default_value = "2000000", value_parser = units::count::<u64>)]
    pub rail_nodes: u64,
    /// The memory of one rail planner
    #[arg(long, value_name = "SIZE", default_value = "32MiB", value_parser = units::size)]
    pub rail_bytes: usize,
    /// The most zones in the deployment, up to 50000
    #[arg(long, value_name = "N", default_value_t = MAX_ZONES, value_parser = zone_count)]
    pub max_zones: usize,
}

fn zone_count(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|count| *count <= MAX_ZONES).ok_or_else(|| format!("must be from 0 to {MAX_ZONES}"))
}

#[cfg(test)]
impl Default for Config {
    fn default() -> Self {
        units::defaults()
    }
}
