//! Folds a partition's chunks into its atlas, beside the owner of its events and without ever holding that up.
//!
//! Nothing is kept in memory between rounds: the stream is the buffer. A round reads all of it, writes one pack for
//! each sheet that changed, creates the next atlas, and then purges the stream. Folding a chunk twice changes nothing,
//! so after a crash or a lost race the round is simply done again.

mod backlog;
pub mod driver;
mod redraw;
pub mod round;
pub mod schedule;
