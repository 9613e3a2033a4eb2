//! The object store and what lies in it: segments and tiles, the numbered logs that list them, and admins' directives
//! and zones.

mod beats;
mod catalog;
mod checkpoint;
mod commit;
mod directives;
mod error;
mod fault;
mod inventory;
mod leftovers;
mod log;
mod manifest;
mod meters;
pub mod names;
mod opening;
mod paging;
mod sealed_json;
mod segments;
mod store;
mod sweep;
pub mod terrain;
#[cfg(test)]
mod tests;
mod zones;

pub use beats::WaitingBeats;
pub use catalog::Catalog;
pub use commit::{
    Checkpoint, Commit, Covered, Erasing, Gap, Garbage, Hole, LeftStream, Loss, OpenSession, ProducerMark, Recording,
    Stage, StreamPlace,
};
pub use directives::{DirectiveEntry, DirectiveLog, Salvage, Witnessed};
pub use error::{StoreError, unless_damaged};
pub use fault::Fault;
pub use inventory::{Inventory, Object};
pub use leftovers::Leftover;
pub use log::{Appended, Link, Log, LogEntry, LogId, Milestone, State, Walk, random_id};
pub use manifest::{Holder, Manifest, decode_json};
pub use meters::register_metrics;
pub use paging::{Indexed, NewPart, PackedRow, Page, Paging, Part, PlayerIndex, Row, Run, Unlisted};
pub use segments::{
    Contents, Cut, Fetched, Kept, MergeGroup, NewSegment, Rewrite, RewriteError, Segment, SegmentFormat, Source, Span,
    format_at,
};
pub use store::{Gate, Permit, Store};
pub use zones::{SalvagedZones, ZoneChange, ZoneEntry, ZoneLog};
