//! Heartbeats from which another server learns when actions were recorded, and so finds the same gaps.

use std::io::{self, Write};

use spoor_api::events::{Heartbeat, Posted};
use spoor_model::{InstanceId, Window};

use super::ndjson;

/// A server takes heartbeats that are no further apart for one stretch.
const LONGEST_STEP_MS: i64 = 60_000;

/// Writes those for the parts of a window that lie between its gaps, which are in order.
pub fn write(out: &mut dyn Write, instance: &InstanceId, window: Window, gaps: &[Window]) -> io::Result<()> {
    let mut beat = |time_ms, actions| {
        let (instance_id, time_ms, actions) = (Some(instance.to_string()), Some(time_ms), Some(actions));
        ndjson::line(out, &Posted::Heartbeat(Heartbeat { instance_id, time_ms, actions, ..Heartbeat::default() }))
    };
    let mut last_ms = None;
    for Window { from_ms, to_ms } in window.outside(gaps) {
        // A short gap would close by itself.
        if let Some(last_ms) = last_ms.replace(to_ms).filter(|last_ms| from_ms - last_ms <= LONGEST_STEP_MS) {
            beat(last_ms.midpoint(from_ms), false)?;
        }
        (from_ms..to_ms)
            .step_by(LONGEST_STEP_MS as usize)
            .chain([to_ms])
            .try_for_each(|time_ms| beat(time_ms, true))?;
    }
    Ok(())
}
