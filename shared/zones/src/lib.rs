//! Zones, and the judge that finds what fires them. `docs/zones.md` gives the rules. The service feeds the judge from
//! the streams, and a preview feeds it from history. This crate has no I/O, no clock and no async.

mod alert;
mod area;
mod firings;
mod index;
mod judge;
#[cfg(test)]
mod promises;
mod recent;
mod record;
mod stays;
#[cfg(test)]
mod tests;
mod trail;
mod webhook;
mod zone;

pub use alert::{Alert, AlertId, LATE_MS};
pub use area::{Area, MARGIN};
pub use judge::{Arrival, Judge, Subject, WARM_UP_MS};
pub use webhook::{Format, Webhook};
pub use zone::{Definition, MAX_COOLDOWN_MS, MAX_EXCEPT, MAX_ZONES, Trigger, Zone, ZoneError, ZoneName};
