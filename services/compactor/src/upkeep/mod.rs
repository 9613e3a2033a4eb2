//! Decides, from the catalog alone, which housekeeping goes with a commit. It has no I/O and no clock.
//!
//! Each kind of upkeep has a file, which adds its share to an [`Upkeep`]. The writer carries that out, and reports back
//! with [`Findings`]. One kind that keeps failing does not stop the others.

mod deletion;
mod erasure;
mod indexing;
mod merging;
mod paging;
mod plan;
mod planner;
mod retention;

pub use erasure::Search;
pub use indexing::{Flush, Indexing};
pub use paging::{Repaging, Sizes, Taking};
pub use plan::{Findings, Job, Upkeep};
pub use planner::{Planner, UpkeepPolicy};
