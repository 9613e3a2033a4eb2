//! Samples, sessions, simplification and interpolation. This crate has no I/O, no clock and no async.

mod clock;
mod name;
mod partition;
mod rules;
mod sample;

pub use clock::{GameTime, MAX_TIME_MS, Tick, Window};
pub use name::{BackfillId, InstanceId, InstanceName, NameError, PlayerId, ProducerId, Surface, WorldId};
pub use partition::{Partition, stable_hash};
pub use rules::Rules;
pub use sample::{Kind, MAX_COORDINATE, Point, Sample};
