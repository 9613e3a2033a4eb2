//! Spoor's public JSON types and their OpenAPI schemas.
//!
//! Routes are described here and not beside their handlers, because query serves the description of all services.

#![warn(missing_docs)]

pub mod access;
pub mod actions;
pub mod alerts;
pub mod audit;
pub mod backfills;
pub mod coverage;
pub mod csv;
mod description;
pub mod events;
pub mod history;
pub mod live;
pub mod logins;
pub mod packed_paths;
pub mod privacy;
mod problem;
pub mod questions;
pub mod rail;
pub mod revisions;
pub mod shares;
pub mod status;
pub mod tags;
pub mod terrain;
pub mod time;
pub mod tokens;
pub mod zones;

pub use description::openapi;
pub use problem::{PROBLEM_JSON, ProblemBody};

/// In a route's path, this stands for the name that the parameter gives, as in `/v1/players/-/privacy?player=..`.
/// A URL cannot have `.` or `..` in its path, however they are escaped.
pub const ELSEWHERE: &str = "-";
