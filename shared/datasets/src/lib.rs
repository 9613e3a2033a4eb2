//! Datasets of records: events that are stored exactly as they were sent, where positions are simplified into paths.
//! `CONTRIBUTING.md` shows how to add one. This crate has no I/O and no clock.
//!
//! A [`Dataset`] only translates its own fields. Everything else reads a [`DatasetRecord`]'s envelope, and so is written once.

mod dataset;
mod object;
mod record;
mod registry;
#[cfg(feature = "example")]
mod waypoints;

pub use dataset::{Dataset, Fields, Parsed};
pub use object::Records;
pub use record::DatasetRecord;
pub use registry::DatasetId;
