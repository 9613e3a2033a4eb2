//! Which instances and surfaces one partition has, and whether it has room for another. It has no I/O and no clock.

use foldhash::{HashMap, HashSet};
use spoor_bus::Census;
use spoor_events::Fault;

const MAX_INSTANCES: usize = 4096;
/// Of one instance.
const MAX_SURFACES: usize = 4096;
/// Of all instances. Each may have a few beyond this, so that others cannot use up all of its room.
const MAX_ALL_SURFACES: usize = 65_536;
const FEW_SURFACES: usize = 16;

/// By then, a place that was let in is in the owner's census, or its request has failed.
const CLAIM_MS: i64 = 60_000;
/// An older census may lack a place that another replica has let in, so nothing is rejected by it.
const FRESH_MS: i64 = 10_000;
/// The census is kept fresh for this long after a refusal, which is longer than a sender waits to try again.
const WATCH_MS: i64 = 600_000;

/// An instance and perhaps one of its surfaces, by their keys in a census.
pub(super) type Place = (u64, Option<u64>);

#[derive(Debug, Default)]
pub(super) struct Register {
    known: HashMap<u64, HashSet<u64>>,
    surfaces: usize,
    /// What this replica has let in and no census has had yet, and when.
    claims: Vec<(Place, i64)>,
    counted_ms: Option<i64>,
    refused_ms: Option<i64>,
    /// The owner has been asked since the last claim.
    has_asked: bool,
}

impl Register {
    /// Lets in a place that is known or has room, and tells whether it is new.
    pub fn admit(&mut self, place: Place, now_ms: i64) -> Result<bool, Fault> {
        let (surfaces, is_full) = (self.known.get(&place.0), self.surfaces >= MAX_ALL_SURFACES);
        let fault = match surfaces {
            Some(known) if place.1.is_none_or(|surface| known.contains(&surface)) => return Ok(false),
            None if self.known.len() >= MAX_INSTANCES => Fault::TooManyInstances(MAX_INSTANCES),
            Some(known) if known.len() >= MAX_SURFACES => Fault::TooManySurfaces("instance", MAX_SURFACES),
            Some(known) if known.len() >= FEW_SURFACES && is_full => {
                Fault::TooManySurfaces("partition", MAX_ALL_SURFACES)
            }
            _ => {
                self.add(place);
                self.claims.push((place, now_ms));
                self.has_asked = false;
                return Ok(true);
            }
        };
        self.refused_ms = Some(now_ms);
        Err(fault)
    }

    /// Whether a refusal is certain.
    pub fn is_fresh(&self, now_ms: i64) -> bool {
        self.counted_ms.is_some_and(|counted_ms| now_ms - counted_ms < FRESH_MS)
    }

    /// Whether to ask the owner now.
    pub fn asks(&mut self, now_ms: i64) -> bool {
        let has_refused = self.refused_ms.is_some_and(|refused_ms| now_ms - refused_ms < WATCH_MS);
        !std::mem::replace(&mut self.has_asked, true) || has_refused
    }

    /// Takes the owner's answer to a question from `asked_ms`. What it lacks has been erased or has expired.
    pub fn counted(&mut self, census: Census, asked_ms: i64) {
        self.known = census.0.into_iter().map(|(instance, all)| (instance, all.into_iter().collect())).collect();
        self.surfaces = self.known.values().map(HashSet::len).sum();
        let mut claims = std::mem::take(&mut self.claims);
        claims.retain(|(place, claimed_ms)| asked_ms - claimed_ms < CLAIM_MS && self.add(*place));
        (self.claims, self.counted_ms) = (claims, Some(asked_ms));
    }

    /// Whether it is new.
    fn add(&mut self, (instance, surface): Place) -> bool {
        let is_new = !self.known.contains_key(&instance);
        let surfaces = self.known.entry(instance).or_default();
        let is_new_surface = surface.is_some_and(|surface| surfaces.insert(surface));
        self.surfaces += usize::from(is_new_surface);
        is_new || is_new_surface
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of so many surfaces an instance gets.
    fn take(register: &mut Register, instance: u64, surfaces: u64) -> usize {
        (0..surfaces).filter(|surface| register.admit((instance, Some(*surface)), 0).is_ok()).count()
    }

    #[test]
    fn invented_surfaces_leave_every_instance_what_it_has_and_a_few_more() {
        let mut register = Register::default();
        assert_eq!(take(&mut register, 100, 40), 40);
        let taken = Vec::from_iter((0..17).map(|instance| take(&mut register, instance, 5000)));
        assert_eq!(taken[14..], [MAX_SURFACES, MAX_SURFACES - 40, FEW_SURFACES]);
        assert_eq!(take(&mut register, 100, 50), 40);
    }

    #[test]
    fn room_comes_back_when_the_owner_forgets_and_not_while_it_has_yet_to_hear() {
        let mut register = Register::default();
        let census = |count| Census((0..count).map(|instance| (instance, [].into())).collect());
        let has_room = |register: &mut Register, instance, now_ms| register.admit((instance, None), now_ms).is_ok();
        assert!((0..MAX_INSTANCES as u64).all(|instance| has_room(&mut register, instance, 0)));
        assert!(!has_room(&mut register, 9000, 0) && !register.is_fresh(0));

        register.counted(census(10), 1000);
        assert!(!has_room(&mut register, 9000, 1000) && register.is_fresh(1000) && !register.is_fresh(20_000));
        register.counted(census(9), 2000);
        assert!(has_room(&mut register, 9000, 2000) && !has_room(&mut register, 9001, 2000));
        register.counted(census(9), CLAIM_MS);
        assert_eq!(register.known.len(), 10);
    }

    #[test]
    fn the_owner_is_asked_once_for_news_and_again_only_after_a_refusal() {
        let mut register = Register::default();
        assert!(register.asks(0) && !register.asks(0));
        take(&mut register, 1, 1);
        assert!(register.asks(0) && take(&mut register, 1, 1) == 1 && !register.asks(0));
        take(&mut register, 1, 5000);
        assert!(register.asks(0) && register.asks(WATCH_MS - 1) && !register.asks(WATCH_MS));
    }
}
