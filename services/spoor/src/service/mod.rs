//! The commands that run services: their flags, and the wiring that they share.

mod access;
pub mod alone;
mod connections;
mod host;
mod membership;
pub mod serve;
mod tokens;
