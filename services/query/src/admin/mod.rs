//! Gives admins' directives, and sees erasures through.

pub mod audit;
mod directives;
pub mod dry_run;
pub mod names;
mod progress;
mod revoking;
mod spellings;
mod tokens;

pub use directives::Admin;
pub use tokens::no_secret;
