//! The metrics of each instance.

use std::collections::BTreeMap;

use metrics::{Counter, Gauge, Unit, counter, describe_counter, describe_gauge, gauge};
use spoor_bus::fleet::{Pulse, Roster, Standing};
use spoor_model::{InstanceId, Partition};

const SILENCE: &str = "spoor_instance_silence_seconds";
const SPOOL_AGE: &str = "spoor_instance_spool_age_seconds";
const SKEW: &str = "spoor_instance_clock_skew_seconds";
const DROPPED: &str = "spoor_instance_dropped_events_total";

/// By partition. A series lasts as long as the process, so instances past [`Roster::MAX`] get none.
pub(super) struct Gauges(Vec<BTreeMap<InstanceId, Series>>);

struct Series {
    silence: Gauge,
    spool_age: Gauge,
    skew: Gauge,
    dropped: Counter,
    last_dropped: Option<u64>,
}

impl Gauges {
    pub fn new(partitions: u16) -> Self {
        describe_gauge!(SILENCE, Unit::Seconds, "Time since an instance's last event, or 0 if none is expected.");
        describe_gauge!(SPOOL_AGE, Unit::Seconds, "The age of an instance's oldest unsent event, when it last said.");
        describe_gauge!(SKEW, Unit::Seconds, "How far the clock of an instance's sender is ahead. Negative if slow.");
        describe_counter!(DROPPED, "Events that an instance's sender says it has dropped.");
        Self(Partition::all(partitions).map(|_| BTreeMap::new()).collect())
    }

    pub fn show(&mut self, partition: Partition, roster: &Roster, now_ms: i64) {
        let all = &mut self.0[partition.index()];
        for (instance, _) in roster.0.iter().filter(|(_, pulse)| pulse.is_active()) {
            if all.len() < Roster::MAX && !all.contains_key(instance) {
                all.insert(instance.clone(), Series::new(instance));
            }
        }
        for (instance, series) in all {
            series.show(roster.0.get(instance), now_ms);
        }
    }
}

impl Series {
    fn new(instance: &InstanceId) -> Self {
        // Prometheus keeps the label `instance` for the scraped process.
        let labels = [("instance_id", instance.to_string())];
        Self {
            silence: gauge!(SILENCE, &labels),
            spool_age: gauge!(SPOOL_AGE, &labels),
            skew: gauge!(SKEW, &labels),
            dropped: counter!(DROPPED, &labels),
            last_dropped: None,
        }
    }

    /// The gauges are 0 while nothing is expected of the instance.
    fn show(&mut self, pulse: Option<&Pulse>, now_ms: i64) {
        let expected = pulse.filter(|pulse| pulse.is_active() && pulse.standing() == Standing::Expected);
        // A sender that Spoor has failed is not silent.
        let failed_ms = expected.and_then(|it| it.refusal.as_ref()).filter(|it| it.is_outage()).map(|it| it.time_ms);
        let heard_ms = expected.and_then(Pulse::reported_ms).max(failed_ms);
        self.silence.set(heard_ms.map_or(0, |heard_ms| (now_ms - heard_ms).max(0)) as f64 / 1000.0);
        self.spool_age.set(expected.and_then(|it| it.current(it.spool_age_ms)).unwrap_or(0) as f64 / 1000.0);
        self.skew.set(expected.and_then(|it| it.current(it.skew_ms)).unwrap_or(0) as f64 / 1000.0);
        // The first count is only a baseline, or each new replica would report old drops again.
        if let Some((count, _)) = pulse.and_then(Pulse::dropped)
            && let Some(before) = self.last_dropped.replace(count)
        {
            self.dropped.increment(count.checked_sub(before).unwrap_or(count));
        }
    }
}
