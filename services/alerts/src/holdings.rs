//! What `delivery` has to know of this replica's partitions: their zones, the directives, and which alerts still wait.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use foldhash::HashMap;
use parking_lot::Mutex;
use spoor_bus::Bus;
use spoor_model::Partition;
use spoor_privacy::Directives;
use spoor_zones::{Alert, AlertId, Zone, ZoneName};
use tokio::{sync::watch, time::Instant};

use crate::{
    delivery::{Route, Source},
    meters,
    owed::Undelivered,
    privacy::{Fired, may_send},
};

/// A directive that was given while NATS was away reaches it within this time of its return.
const CATCHING_UP: Duration = Duration::from_secs(4);

pub type KnownDirectives = watch::Receiver<Option<Arc<Directives>>>;

pub struct Holdings {
    bus: Bus,
    held: Mutex<BTreeMap<Partition, Held>>,
    /// When NATS was last found to be away.
    cut_off: Mutex<Option<Instant>>,
}

struct Held {
    directives: KnownDirectives,
    zones: HashMap<ZoneName, Arc<Zone>>,
    /// The zones have changed, and the new ones have yet to come.
    is_stale: bool,
    waiting: HashMap<AlertId, Undelivered>,
    changes: u64,
    lag_ms: i64,
}

impl Holdings {
    pub fn new(bus: Bus) -> Self {
        Self { bus, held: Mutex::default(), cut_off: Mutex::default() }
    }

    pub fn take_up(&self, partition: Partition, directives: KnownDirectives) {
        let (zones, waiting) = Default::default();
        self.held.lock().insert(partition, Held { directives, zones, is_stale: true, waiting, changes: 0, lag_ms: 0 });
    }

    pub fn release(&self, partition: Partition) {
        self.held.lock().remove(&partition);
        self.count_zones();
    }

    pub fn doubt_zones(&self, partition: Partition) {
        self.with(partition, |held| held.is_stale = true);
    }

    pub fn set_zones(&self, partition: Partition, zones: &[Arc<Zone>]) {
        let zones = zones.iter().map(|zone| (zone.name.clone(), zone.clone())).collect();
        self.with(partition, |held| (held.zones, held.is_stale) = (zones, false));
        self.count_zones();
    }

    pub fn set_lag(&self, partition: Partition, lag_ms: i64) {
        self.with(partition, |held| held.lag_ms = lag_ms);
        meters::of(partition, meters::LAG).set(lag_ms as f64 / 1000.0);
    }

    pub fn note_outage(&self) {
        *self.cut_off.lock() = Some(Instant::now());
    }

    /// Notes that an alert waits for its webhook. False if it never will, since its zone has none.
    pub fn add(&self, partition: Partition, Fired { alert, accepted_ms }: &Fired) -> bool {
        self.with(partition, |held| {
            let is_wanted = held.zones.get(&alert.zone).is_some_and(|zone| zone.webhook.is_some());
            if is_wanted {
                held.waiting.insert(alert.id, Undelivered { time_ms: alert.time_ms, accepted_ms: *accepted_ms });
                held.changes += 1;
            }
            is_wanted
        })
    }

    /// A count that grows whenever those that wait change, and how many they are.
    pub fn changes(&self, partition: Partition) -> (u64, usize) {
        self.with(partition, |held| (held.changes, held.waiting.len()))
    }

    pub fn waiting(&self, partition: Partition) -> Vec<(AlertId, Undelivered)> {
        self.with(partition, |held| held.waiting.iter().map(|(id, it)| (*id, *it)).collect())
    }

    fn with<T: Default>(&self, partition: Partition, work: impl FnOnce(&mut Held) -> T) -> T {
        self.held.lock().get_mut(&partition).map(work).unwrap_or_default()
    }

    fn count_zones(&self) {
        let held = self.held.lock();
        meters::zones().set(held.values().map(|held| held.zones.len()).sum::<usize>() as f64);
    }

    /// Whether a directive that has been given would be known here.
    fn is_in_touch(&self) -> bool {
        if self.bus.check_connected().is_err() {
            self.note_outage();
        }
        self.cut_off.lock().is_none_or(|cut_off| cut_off.elapsed() >= CATCHING_UP)
    }
}

impl Source for Holdings {
    fn route(&self, alert: &Alert) -> Route {
        let (is_in_touch, held) = (self.is_in_touch(), self.held.lock());
        let Some(held) = held.get(&self.bus.partition_of(alert.instance.as_str())) else { return Route::Drop };
        let Some(Undelivered { accepted_ms, .. }) = held.waiting.get(&alert.id) else { return Route::Drop };
        let Some(directives) = held.directives.borrow().clone() else { return Route::Hold };
        match held.zones.get(&alert.zone).and_then(|zone| zone.webhook.as_ref()) {
            _ if !may_send(alert, *accepted_ms, &directives) => Route::Drop,
            _ if held.is_stale || !is_in_touch => Route::Hold,
            Some(webhook) => Route::To(webhook.clone()),
            None => Route::Drop,
        }
    }

    fn settled(&self, alert: &Alert) {
        self.with(self.bus.partition_of(alert.instance.as_str()), |held| {
            held.changes += u64::from(held.waiting.remove(&alert.id).is_some());
        });
    }

    fn lag_ms(&self) -> i64 {
        self.held.lock().values().map(|held| held.lag_ms).max().unwrap_or(0)
    }

    fn zones(&self) -> Option<Vec<Arc<Zone>>> {
        Some(self.held.lock().values().flat_map(|held| held.zones.values().cloned()).collect())
    }
}
