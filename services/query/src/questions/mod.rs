//! Questions about paths. `at`, `heatmap`, `journey`, `near` and `players` are plain state machines, which `scan` feeds.

pub mod activity;
pub mod at;
pub mod cursor;
mod distance;
pub mod gaps;
pub mod heatmap;
mod holes;
pub mod journey;
pub mod near;
pub mod page;
pub mod players;
pub mod scan;
