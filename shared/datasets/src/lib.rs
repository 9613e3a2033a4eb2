//! Datasets of records: events that are stored exactly as they were sent, where positions are simplified into paths.
//! `CONTRIBUTING.md` shows how to add one. This crate has no I/O and no clock.
//!
//! A [`Dataset`] only translates its own fields. Everything else reads a [`DatasetRecord`]'s envelope, and so is written once.

pub mod actions;
pub mod alerts;
pub mod audit;
mod copies;
mod dataset;
mod fields;
mod location;
mod object;
mod record;
mod registry;
mod state;
pub mod tags;
#[cfg(feature = "example")]
mod waypoints;

pub use copies::{Delivery, MAX_REDATING_MS, Twins, drop_copies};
pub use dataset::{Dataset, Fields, Parsed};
pub use location::{Area, Location};
pub use object::{Block, Entry, Index, Records};
pub use record::DatasetRecord;
pub use registry::DatasetId;
pub use state::{Effect, Fold, State, Stateful};
