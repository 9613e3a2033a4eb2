//! The flags of query.

use std::time::Duration;

use spoor_client::units;
use spoor_query::RailLimits;

/// The limits of query.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Query")]
pub struct Query {
    /// The memory for caches: half for indexes, and half for blocks of points
    #[arg(long, value_name = "SIZE", default_value = "64MiB", value_parser = units::size)]
    query_cache_bytes: usize,
    /// Questions that are worked on at once. Others wait their turn
    #[arg(long, value_name = "N", default_value = "8", value_parser = units::count)]
    query_concurrency: u32,
    /// How long a question may take, its wait included
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = units::duration)]
    query_timeout: Duration,
    /// The most segments whose indexes one question may read
    #[arg(long, value_name = "N", default_value = "20000", value_parser = units::count)]
    query_max_segments: u32,
    /// The most stored points that one question may work through
    #[arg(long, value_name = "N", default_value = "50000000", value_parser = units::count)]
    query_max_points: u32,
    /// The most cells in a heatmap
    #[arg(long, value_name = "N", default_value = "500000", value_parser = units::count)]
    query_max_cells: u32,
    /// Rail planners that may be open at once
    #[arg(long, value_name = "N", default_value = "4", value_parser = units::count)]
    rail_plans: u32,
    /// The most nodes that one rail plan may expand
    #[arg(long, value_name = "N", default_value = "2000000", value_parser = units::count)]
    rail_nodes: u32,
    /// The memory of one rail planner
    #[arg(long, value_name = "SIZE", default_value = "32MiB", value_parser = units::size)]
    rail_bytes: usize,
}

impl Query {
    pub fn rail_limits(&self) -> RailLimits {
        RailLimits { plans: self.rail_plans as usize, nodes: self.rail_nodes.into(), bytes: self.rail_bytes }
    }

    pub fn config(&self) -> spoor_query::Config {
        spoor_query::Config {
            cache_bytes: self.query_cache_bytes as u64,
            max_concurrent: self.query_concurrency as usize,
            timeout: self.query_timeout,
            max_segments: self.query_max_segments.into(),
            max_points: self.query_max_points.into(),
            max_cells: self.query_max_cells as usize,
        }
    }
}
