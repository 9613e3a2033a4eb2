//! Events go in, and alerts come out. The same events make the same alerts, whenever they are judged.

use std::sync::Arc;

use spoor_datasets::{DatasetRecord, MAX_REDATING_MS, actions::Action};
use spoor_model::{InstanceId, Kind, PlayerId, Point, Sample, Surface, Tick, stable_hash};
use spoor_paths::{EndReason, Piece, Rules};

use crate::{
    Alert, AlertId, Area, LATE_MS, Trigger, Zone, ZoneName,
    firings::{Firings, Removal, TALLY_MS},
    index::{Index, Node},
    recent::{HeapBytes, Recent},
    stays::Stays,
    trail::{Link, Step, Trail},
};

/// A new judge that is given a replay of this long knows who is inside, and what they have removed.
pub const WARM_UP_MS: i64 = TALLY_MS;

/// A sender may be cut off for this long, and then go on from its spool as if nothing had happened.
const MEMORY_MS: i64 = 86_400_000;
const EXPIRE_EVERY_MS: i64 = 3_600_000;

const MOVERS_BYTES: usize = 64 << 20;
const FIRINGS_BYTES: usize = 32 << 20;
const STOPS_BYTES: usize = 4 << 20;

/// Whose event it is, and where.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub instance: &'a InstanceId,
    pub surface: &'a Surface,
    pub player: &'a PlayerId,
}

/// How an event came to the judge.
#[derive(Debug, Clone, Copy)]
pub struct Arrival {
    pub accepted_ms: i64,
    /// It has been judged before, so it only tells how things stand.
    pub is_replay: bool,
}

/// It knows nothing of privacy or of how long anybody has played, so its caller must [narrow](Zone::spares) its alerts.
#[derive(Debug)]
pub struct Judge {
    rules: Rules,
    index: Index,
    movers: Recent<(InstanceId, PlayerId, Kind), Mover>,
    /// By the zone's key.
    firings: Recent<(u64, Trigger, PlayerId), Firings>,
    /// Each instance's latest. A mover learns of it with their next sample, so that a stop takes no search.
    stops: Recent<InstanceId, Stop>,
    stop_count: u64,
    expired_ms: i64,
}

#[derive(Debug, Default)]
struct Mover {
    trail: Trail,
    stays: Stays,
    /// The judge's count of stops at their last sample.
    stop_count: u64,
}

#[derive(Debug, Default)]
struct Stop {
    number: u64,
    time_ms: i64,
    accepted_ms: i64,
}

impl Judge {
    pub fn new(rules: Rules) -> Self {
        Self {
            rules,
            index: Index::default(),
            movers: Recent::new(MOVERS_BYTES),
            firings: Recent::new(FIRINGS_BYTES),
            stops: Recent::new(STOPS_BYTES),
            stop_count: 0,
            expired_ms: 0,
        }
    }

    /// Replaces all zones. Whoever is inside a new one has not entered it.
    pub fn set_zones(&mut self, zones: impl IntoIterator<Item = Arc<Zone>>) {
        self.index = Index::new(zones, self.index.generation + 1);
    }

    pub fn zone(&self, name: &ZoneName) -> Option<&Arc<Zone>> {
        self.index.zone(name)
    }

    /// Takes up the cooldown of an alert that another judge gave. Its zone must have been set.
    pub fn remember(&mut self, alert: &Alert) {
        let accepted_by_ms = alert.time_ms + alert.late_ms.unwrap_or(LATE_MS);
        let is_of = |zone: &&Arc<Zone>| zone.instance == alert.instance && zone.since_ms <= accepted_by_ms;
        if let Some(zone) = self.index.zone(&alert.zone).filter(is_of) {
            let until_ms = accepted_by_ms + zone.cooldown_ms(alert.trigger) + MEMORY_MS;
            let key = (zone.key(), alert.trigger, alert.player.clone());
            self.firings.update(key, until_ms, |firings| firings.fire(alert.time_ms, 0));
        }
    }

    /// Without the zones.
    #[cfg(test)]
    pub(crate) fn memory_bytes(&self) -> usize {
        self.movers.bytes() + self.firings.bytes() + self.stops.bytes()
    }

    pub fn position(&mut self, who: Subject<'_>, kind: Kind, sample: &Sample, arrival: Arrival, out: &mut Vec<Alert>) {
        self.expire(arrival);
        let place = |trail: &mut Trail, rules: &Rules| trail.add(who.surface, sample, rules);
        self.follow((who, kind), arrival.accepted_ms, place, |_| arrival, out);
    }

    /// A player's end is their camera's too.
    pub fn session_end(
        &mut self,
        instance: &InstanceId,
        player: &PlayerId,
        kind: Kind,
        time_ms: i64,
        arrival: Arrival,
    ) {
        for kind in [kind, Kind::Camera] {
            if let Some(mover) = self.movers.get_mut(&(instance.clone(), player.clone(), kind)) {
                mover.trail.end(time_ms, arrival.accepted_ms, &self.rules);
            }
        }
    }

    pub fn instance_stop(&mut self, instance: &InstanceId, time_ms: i64, Arrival { accepted_ms, .. }: Arrival) {
        self.stop_count += 1;
        let stop = Stop { number: self.stop_count, time_ms, accepted_ms };
        self.stops.update(instance.clone(), accepted_ms + MEMORY_MS, |latest| *latest = stop);
    }

    /// Judges a stored path as if each moment had been accepted when it happened. A player's pieces must come in order.
    /// They may be [thinned](Area::thin), and those that are not [near](Area::is_near) a zone may be left out.
    pub fn piece(&mut self, instance: &InstanceId, surface: &Surface, piece: &Piece, out: &mut Vec<Alert>) {
        let (who, kind) = (Subject { instance, surface, player: &piece.session.player }, piece.session.kind);
        let points = piece.legs.iter().flat_map(|leg| leg.iter().enumerate());
        for (number, (on_leg, &point)) in points.enumerate() {
            // The first point is then the last of an earlier piece.
            let is_replay = number == 0 && piece.offset > 0;
            let place = |trail: &mut Trail, rules: &Rules| (point, trail.extend(surface, point, on_leg > 0, rules));
            self.follow((who, kind), point.time_ms, place, |accepted_ms| Arrival { accepted_ms, is_replay }, out);
        }
        let is_away = |reason| matches!(reason, EndReason::Left | EndReason::InstanceStop | EndReason::SurfaceChange);
        if let Some(end) = piece.end.filter(|end| is_away(end.reason))
            && let Some(mover) = self.movers.get_mut(&(instance.clone(), who.player.clone(), kind))
        {
            mover.trail.end(end.time_ms, end.time_ms, &self.rules);
        }
    }

    /// Judges a record of the dataset of actions.
    pub fn record(
        &mut self,
        instance: &InstanceId,
        surface: &Surface,
        record: &DatasetRecord,
        arrival: Arrival,
        out: &mut Vec<Alert>,
    ) {
        self.expire(arrival);
        let Some(action) = Action::of(record).ok().filter(Action::is_removal) else { return };
        let (who, location) = (Subject { instance, surface, player: action.player }, action.location);
        let reach = location.area().map(Area).into_iter().fold(Area::at(location.point()), Area::union);
        let redating_ms = if record.delivery.is_dated_on_arrival { MAX_REDATING_MS } else { 0 };
        self.index.tree(instance, surface, Trigger::Removal).search(reach, |Node { zone, key, .. }| {
            if arrival.accepted_ms < zone.since_ms
                || !location.touches(spoor_datasets::Area::within(zone.area.edges()))
                || !zone.watches(Trigger::Removal, who.player)
            {
                return;
            }
            let removal = Removal { time_ms: record.time_ms, digest: digest(record), count: action.count.into() };
            let cooldown_ms = zone.cooldown_ms(Trigger::Removal);
            let until_ms = arrival.accepted_ms + cooldown_ms + MEMORY_MS;
            let fired = self.firings.update((*key, Trigger::Removal, who.player.clone()), until_ms, |firings| {
                let is_judged = firings.add(removal, redating_ms) && !arrival.is_replay;
                let reached = is_judged.then(|| firings.reached(record.time_ms, zone.min_count()))?;
                reached.filter(|(time_ms, _)| firings.fire(*time_ms, cooldown_ms))
            });
            if let Some((time_ms, count)) = fired {
                let (event, count) = ((record.time_ms, removal.digest), Some(count.try_into().unwrap_or(u32::MAX)));
                let alert = alert((zone, Trigger::Removal), who, event, (location.point(), time_ms), arrival);
                out.push(Alert { count, ..alert });
            }
        });
    }

    /// Puts a point on a mover's trail, and judges the way there. `arrival` is given the time of an entry.
    fn follow(
        &mut self,
        (who, kind): (Subject<'_>, Kind),
        heard_ms: i64,
        place: impl FnOnce(&mut Trail, &Rules) -> (Point, Step),
        arrival: impl Fn(i64) -> Arrival,
        out: &mut Vec<Alert>,
    ) {
        let Self { rules, index, movers, firings, stops, stop_count, .. } = self;
        let (trigger, key) = (Trigger::of(kind), (who.instance.clone(), who.player.clone(), kind));
        movers.update(key, heard_ms + MEMORY_MS, |Mover { trail, stays, stop_count: known }| {
            if known != stop_count {
                let stop = stops.get(who.instance).filter(|stop| stop.number > *known);
                stop.into_iter().for_each(|stop| trail.end(stop.time_ms, stop.accepted_ms, rules));
                *known = *stop_count;
            }
            // With no replay, only a recent alert can tell that someone was inside already.
            let quiet_ms = if trail.head().is_none() { WARM_UP_MS } else { 0 };
            let (point, step) = place(trail, rules);
            let enter = &mut |Node { zone, key, .. }: &Node, entry: Point| {
                let arrival = arrival(entry.time_ms);
                if arrival.is_replay || arrival.accepted_ms < zone.since_ms || !zone.watches(trigger, who.player) {
                    return;
                }
                let cooldown_ms = zone.cooldown_ms(trigger);
                let fire = |firings: &mut Firings| firings.fire(entry.time_ms, cooldown_ms.max(quiet_ms));
                // With no cooldown to keep, it is the first to make room.
                let until_ms = heard_ms + if cooldown_ms > 0 { cooldown_ms + MEMORY_MS } else { 0 };
                if firings.update((*key, trigger, who.player.clone()), until_ms, fire) {
                    let parts = [point.tick.get(), point.x.to_bits(), point.y.to_bits()].map(u64::to_le_bytes);
                    let event = (point.time_ms, stable_hash(&[parts.as_flattened()]));
                    out.push(alert((zone, trigger), who, event, ([entry.x, entry.y], entry.time_ms), arrival));
                }
            };
            let zones = || index.tree(who.instance, who.surface, trigger);
            match step {
                Step::Onward { link, .. } if link != Link::Fresh && stays.is_calm(index.generation, &point) => {}
                Step::Onward { previous, link } => {
                    stays.advance((zones(), index.generation), (previous, link), &point, enter);
                }
                Step::Late { before, after } => {
                    let head = (trail.head().unwrap_or(&point), trail.is_on(who.surface));
                    stays.fill(zones(), (before.as_ref(), &point), head, enter);
                    after.iter().for_each(|after| stays.fill(zones(), (Some(&point), after), head, enter));
                }
            }
        });
    }

    fn expire(&mut self, Arrival { accepted_ms, .. }: Arrival) {
        if accepted_ms - self.expired_ms >= EXPIRE_EVERY_MS {
            self.expired_ms = accepted_ms;
            self.movers.expire(accepted_ms);
            self.firings.expire(accepted_ms);
            self.stops.expire(accepted_ms);
        }
    }
}

impl HeapBytes for Mover {
    fn heap_bytes(&self) -> usize {
        self.trail.heap_bytes() + self.stays.heap_bytes()
    }
}

impl HeapBytes for Stop {
    fn heap_bytes(&self) -> usize {
        0
    }
}

/// The event that fired is given by its time, and a digest of the rest.
fn alert(
    (zone, trigger): (&Zone, Trigger),
    who: Subject<'_>,
    (event_ms, event): (i64, u64),
    (place, time_ms): ([f64; 2], i64),
    arrival: Arrival,
) -> Alert {
    let [name, word, player, instance] =
        [zone.name.as_str(), trigger.as_str(), who.player.folded(), who.instance.as_str()].map(str::as_bytes);
    let [x, y] = zone.area.clamp(place).map(|tiles| (tiles * 256.0).round() / 256.0);
    Alert {
        id: AlertId(stable_hash(&[name, word, player, instance, &event_ms.to_le_bytes(), &event.to_le_bytes()])),
        zone: zone.name.clone(),
        trigger,
        player: who.player.clone(),
        instance: who.instance.clone(),
        surface: who.surface.clone(),
        x,
        y,
        time_ms,
        count: None,
        late_ms: (arrival.accepted_ms - event_ms >= LATE_MS).then_some(arrival.accepted_ms - time_ms.min(event_ms)),
    }
}

/// What all live deliveries of a record agree on.
fn digest(record: &DatasetRecord) -> u64 {
    let mut bytes = Vec::from(record.tick.map_or(record.time_ms as u64, Tick::get).to_le_bytes());
    bytes.extend(record.delivery.twin.to_le_bytes());
    record.location.iter().for_each(|location| location.put(&mut bytes));
    stable_hash(&[&bytes, &record.payload, record.other.as_ref().map_or("", PlayerId::folded).as_bytes()])
}
