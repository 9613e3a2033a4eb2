//! Segments: the objects that hold paths and records, and never change.
//!
//! What differs between the two is behind [`SegmentFormat`], so that merging, retention, erasure, verify and repair
//! are written once.

mod format;
mod new;
mod packed;
mod paths;
mod reading;
mod records;
mod rewrite;
mod segment;

pub use self::{
    format::{Cut, Kept, RewriteError, SegmentFormat, Source, Span},
    new::{Contents, NewSegment},
    reading::format_at,
    rewrite::{Fetched, Rewrite},
    segment::{MergeGroup, Segment},
};
