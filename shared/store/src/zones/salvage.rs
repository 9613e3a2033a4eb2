//! Putting a store's zones together from what is left of their log, and from a backup.

use super::{ZoneEntry, ZoneLog};
use crate::{Fault, Log, State, StoreError, Walk, names, unless_damaged};

/// What takes the place of a log that is damaged, or lacks what the backup has.
pub struct SalvagedZones {
    /// What is wrong with the log.
    pub faults: Vec<Fault>,
    /// The highest number in it.
    pub head: u64,
    /// The new state, to be [installed](Log::install).
    pub snapshot: ZoneEntry,
    /// No change that the log is known to have had is missing from that.
    pub is_whole: bool,
}

impl Log<ZoneLog> {
    /// `None` if the log is sound, and has grown from `held`, which is a backup's state or empty.
    pub async fn salvage(&self, held: &ZoneLog) -> Result<Option<SalvagedZones>, StoreError> {
        let listing = self.list().await?;
        let Walk { mut state, mut whole, whole_up_to, mut faults, .. } = Walk::of(self).await?;
        if !whole && held.number() >= whole_up_to {
            (state, whole) = (held.clone(), true);
            for &number in listing.entries.iter().filter(|number| **number > held.number()) {
                if let Some(entry) = unless_damaged(self.read(&names::entry(self.id, number), number).await)?.flatten()
                {
                    whole &= number == state.number() + 1 && state.link.leads_to(&entry.link);
                    state.apply(&entry);
                }
            }
            whole &= state.number() >= listing.head();
        }
        if !state.link.has_passed(held.link.milestone()) {
            faults.push(Fault::new(names::log(self.id), "the backup has changes that it lacks"));
            let own = std::mem::replace(&mut state, held.clone());
            // Each has gone its own way, as when Spoor was started on an empty store. The later zone of a name stays.
            if !held.link.has_passed(own.link.milestone()) {
                let is_later = |name, since_ms| held.zones.get(name).is_none_or(|held| held.since_ms < since_ms);
                own.zones.values().filter(|it| is_later(&it.name, it.since_ms)).for_each(|zone| state.put(zone));
            }
        }
        // Either side may have a name that the other has seen erased.
        state.scrubbed = 0;
        let (head, mut snapshot) = (listing.head(), state.snapshot());
        snapshot.link = snapshot.link.leap_past(head);
        Ok((!faults.is_empty()).then_some(SalvagedZones { faults, head, snapshot, is_whole: whole }))
    }
}
