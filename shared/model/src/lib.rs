//! What every part of Spoor speaks of: names, the two clocks, samples and partitions. It has no I/O, no clock and no async.

mod action_times;
mod backfill;
mod clock;
mod drops;
mod duration;
mod event;
mod instance;
mod mark;
mod name;
mod partition;
mod reporting;
mod sample;
mod skew;
pub mod spelling;
pub mod wire;
mod worlds;

pub use action_times::ActionTimes;
pub use backfill::{Backfill, BackfillKey, Likeness, SentFile};
pub use clock::{GameTime, MAX_TIME_MS, Tick, Window};
pub use drops::Drops;
pub use duration::duration_or_zero;
pub use event::{Envelope, EventType, Heartbeat};
pub use instance::{InstanceLog, Lead};
pub use mark::{Attempt, Fingerprint, Mark, Novelty, ProducerMark, Reach, Taken, forget_old_marks};
pub use name::{BackfillId, InstanceId, InstanceName, NameError, PlayerId, ProducerId, Surface, WorldId};
pub use partition::{Partition, stable_hash};
pub use reporting::Reporting;
pub use sample::{Kind, MAX_COORDINATE, Point, STORED_COORDINATES, Sample};
pub use skew::Skew;
pub use worlds::WorldLog;
