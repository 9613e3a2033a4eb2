//! Questions about paths. `at`, `heatmap`, `journey`, `near` and `players` are plain state machines, which `scan` feeds.
//! Questions about actions are fed by `actions` in the same way.

pub mod actions;
pub mod activity;
pub mod at;
pub mod cursor;
pub mod deeds;
pub mod distance;
pub mod gaps;
pub mod heatmap;
mod holes;
pub mod incident;
pub mod journey;
pub mod near;
pub mod page;
mod passers;
pub mod places;
pub mod played;
pub mod players;
pub mod preview;
pub mod replay;
pub mod scan;
mod spread;
pub mod suspects;
pub mod tags;
mod targets;
