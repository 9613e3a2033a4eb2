//! Gives admins' directives, and sees erasures through.

mod directives;
pub mod dry_run;
mod progress;
mod spellings;

pub use directives::Admin;
