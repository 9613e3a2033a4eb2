//! Who is where right now. A plain state machine: reports and time come in, and changes go to the [`Journal`].

use std::{
    cell::Cell,
    collections::BTreeMap,
    ops::Bound::{Excluded, Included, Unbounded},
    sync::Arc,
    time::Instant,
};

use foldhash::HashSet;
use spoor_api::live::Departure;
use spoor_model::{InstanceId, Kind, PlayerId, Sample, Surface, Window};
use spoor_privacy::{Directives, Erasure};

use crate::{
    config::Config,
    frame::Form,
    groups::Interest,
    journal::Journal,
    numbers::Numbers,
    presence::{Presence, Verdict},
    subject::{Subject, Version},
    whereabouts::Whereabouts,
};

/// The whereabouts of so many who have just left are kept beside those of the most players. Past that, there is no room.
const MAX_LEAVERS: usize = 100_000;

#[derive(Debug, Clone, Copy)]
pub struct Report<'a> {
    pub instance: &'a InstanceId,
    pub surface: &'a Surface,
    pub player: &'a PlayerId,
    pub kind: Kind,
    pub sample: Sample,
    pub accepted_ms: i64,
    /// When it was accepted, on the clock that [`Online::time_out`] is given.
    pub heard_ms: i64,
}

/// A player's body and camera, indexed by [`Kind`]. Each may be on a different surface.
type Presences = [Option<Box<Presence>>; 2];

#[derive(Debug, Default)]
struct Instance {
    /// They are in order, like the instances, so that a frame can go on after any of them.
    players: BTreeMap<PlayerId, Presences>,
    numbers: Numbers,
    /// The version in which someone last came to one of its surfaces.
    last_arrival: Version,
}

/// Everyone who is online, by instance. No instance is empty and each player has a body or a camera.
#[derive(Debug)]
pub struct Online {
    config: Config,
    directives: Arc<Directives>,
    instances: BTreeMap<InstanceId, Instance>,
    players: usize,
    whereabouts: Whereabouts,
    /// Those with a small change that is waiting for its time.
    held: HashSet<(InstanceId, PlayerId, Kind)>,
}

impl Online {
    pub fn new(config: Config) -> Self {
        let (directives, instances, whereabouts, held) = Default::default();
        Self { config, directives, instances, players: 0, whereabouts, held }
    }

    /// How many are online. A player whom two instances report at once counts twice.
    pub fn players(&self) -> usize {
        self.players
    }

    /// How many are on each instance, with those who are hidden, for as many instances as fit a message.
    pub fn counts(&self) -> BTreeMap<InstanceId, u64> {
        self.instances.iter().take(4096).map(|(id, instance)| (id.clone(), instance.players.len() as u64)).collect()
    }

    /// Whether anyone is on the instance with this id.
    pub fn has(&self, instance: &InstanceId) -> bool {
        self.instances.contains_key(instance)
    }

    /// The time of a player's latest position, or of anyone's on the instance.
    pub fn latest_ms(&self, instance: &InstanceId, player: Option<&PlayerId>) -> Option<i64> {
        let players = &self.instances.get(instance)?.players;
        let latest = |presences: &Presences| presences.iter().flatten().map(|presence| presence.time_ms()).max();
        match player {
            Some(player) => latest(players.get(player)?),
            None => players.values().filter_map(latest).max(),
        }
    }

    /// Takes a position. Returns false if it is a newcomer's and there is no room.
    pub fn report(&mut self, report: Report<'_>, now: Instant, journal: &mut Journal) -> bool {
        let Report { instance, surface, player, kind, sample, accepted_ms, heard_ms } = report;
        let is_full = |online: &Self| online.players >= online.config.max_players;
        let knows_too_many = self.whereabouts.players() >= self.config.max_players.saturating_add(MAX_LEAVERS);
        if (is_full(self) || knows_too_many) && !self.whereabouts.knows(player) {
            return false;
        }
        // A clock that runs ahead must not keep the player from being seen on the next server.
        let claims = self.whereabouts.claim(player, instance, kind, sample.time_ms.min(accepted_ms), heard_ms);
        let ghosts = Vec::from_iter(claims.ghosts().map(|(instance, kind)| (instance.clone(), kind)));
        for (instance, kind) in &ghosts {
            self.remove_player(instance, player, |presence| presence.subject.who.kind == *kind, journal);
        }
        if ghosts.iter().any(|ghost| (&ghost.0, ghost.1) == (instance, kind)) {
            return true;
        }

        let presences = self.instances.get_mut(instance).and_then(|known| known.players.get_mut(player));
        let presence = presences.and_then(|presences| presences[kind as usize].as_mut());
        if let Some(presence) = presence.filter(|presence| presence.subject.who.surface == *surface) {
            match presence.report(sample, heard_ms, journal.draft(), now, &self.config) {
                Verdict::Broadcast => journal.moved(&presence.subject),
                Verdict::Hold => _ = self.held.insert((instance.clone(), player.clone(), kind)),
                Verdict::Nothing => {}
            }
            return true;
        }

        if is_full(self) && !self.instances.get(instance).is_some_and(|known| known.players.contains_key(player)) {
            return false;
        }
        let Instance { players, numbers, last_arrival } = self.instances.entry(instance.clone()).or_default();
        let presences = players.entry(player.clone()).or_insert_with(|| {
            self.players += 1;
            Presences::default()
        });
        let slot = &mut presences[kind as usize];
        if let Some(elsewhere) = slot.take() {
            numbers.give_back(elsewhere.subject.number);
            journal.left(elsewhere.subject);
        }
        let (player_id, instance_id) = (player.clone(), instance.clone());
        let who = Departure { player_id, instance_id, surface: surface.clone(), kind };
        let concealed = self.directives.conceals(player);
        let subject = Subject { who, concealed, number: numbers.take(kind, concealed) };
        journal.arrived(&subject);
        *last_arrival = journal.draft();
        *slot = Some(Box::new(Presence::new(subject, sample, heard_ms, journal.draft(), now)));
        true
    }

    /// Ends a camera's session alone, or a player's together with their camera's, unless it has a position after `until_ms`.
    pub fn end_session(
        &mut self,
        instance: &InstanceId,
        player: &PlayerId,
        kind: Kind,
        until_ms: i64,
        journal: &mut Journal,
    ) {
        let ends = |presence: &Presence| {
            (kind == Kind::Player || presence.subject.who.kind == kind) && presence.time_ms() <= until_ms
        };
        let presences = self.instances.get(instance).and_then(|known| known.players.get(player));
        for presence in presences.into_iter().flatten().flatten().filter(|presence| ends(presence)) {
            self.whereabouts.end(player, instance, presence.subject.who.kind);
        }
        self.remove_player(instance, player, ends, journal);
    }

    /// Ends every session on an instance, but for those with a position after `until_ms`.
    pub fn stop_instance(&mut self, instance: &InstanceId, until_ms: i64, journal: &mut Journal) {
        for player in
            Vec::from_iter(self.instances.get(instance).into_iter().flat_map(|known| known.players.keys()).cloned())
        {
            self.end_session(instance, &player, Kind::Player, until_ms, journal);
        }
    }

    /// Removes a player's body and camera from an instance, as far as `goes` picks them.
    fn remove_player(
        &mut self,
        instance: &InstanceId,
        player: &PlayerId,
        goes: impl Fn(&Presence) -> bool,
        journal: &mut Journal,
    ) {
        let Some(Instance { players, numbers, .. }) = self.instances.get_mut(instance) else { return };
        let Some(presences) = players.get_mut(player) else { return };
        if !remove_from(presences, numbers, journal, goes) {
            players.remove(player);
            self.players -= 1;
            if players.is_empty() {
                self.instances.remove(instance);
            }
        }
    }

    /// Ends the sessions that have been silent for too long at `until_ms`, on the instances that `heard` picks:
    /// those whose events are all known up to that time. Nothing that it leaves there was heard before what it returns.
    pub fn time_out(&mut self, until_ms: i64, heard: impl Fn(&InstanceId) -> bool, journal: &mut Journal) -> i64 {
        let limit_ms = until_ms.saturating_sub(self.config.silence.as_millis() as i64);
        let earliest_ms = Cell::new(i64::MAX);
        let is_silent = |heard_ms: i64| {
            if heard_ms > limit_ms {
                earliest_ms.set(heard_ms.min(earliest_ms.get()));
            }
            heard_ms <= limit_ms
        };
        self.whereabouts.forget(|_, instance, heard_ms| is_silent(heard_ms) && heard(instance));
        self.remove(heard, |presence| is_silent(presence.heard_ms), journal);
        earliest_ms.get()
    }

    /// Takes new privacy directives, and conceals or reveals those who are online.
    pub fn obey(&mut self, directives: Arc<Directives>, journal: &mut Journal) {
        let mut changed = false;
        for Instance { players, numbers, .. } in self.instances.values_mut() {
            for presence in players.values_mut().flatten().flatten() {
                let Subject { who, concealed, number } = &mut presence.subject;
                if *concealed != directives.conceals(&who.player_id) {
                    numbers.give_back(*number);
                    *concealed = !*concealed;
                    *number = numbers.take(who.kind, *concealed);
                    // The rest of an update that is under way has to say whom the new number stands for.
                    presence.arrived = journal.draft();
                    changed = true;
                }
            }
        }
        self.directives = directives;
        if changed {
            journal.start_over();
        }
    }

    /// Forgets the positions that an erasure covers on the instances that `on` picks, and that they were ever there.
    pub fn erase(&mut self, erasure: &Erasure, on: impl Fn(&InstanceId) -> bool, journal: &mut Journal) {
        let covered = |presence: &Presence| {
            let Departure { instance_id, surface, player_id, .. } = &presence.subject.who;
            erasure.has_place(instance_id, surface)
                && erasure.window.overlaps(Window::at(presence.time_ms()))
                && erasure.has_player(player_id.as_str())
        };
        self.whereabouts.forget(|player, instance, _| on(instance) && erasure.has_player(player.as_str()));
        self.remove(on, covered, journal);
        journal.start_over();
    }

    /// Removes those whom `goes` picks from the instances that `on` picks.
    fn remove(&mut self, on: impl Fn(&InstanceId) -> bool, goes: impl Fn(&Presence) -> bool, journal: &mut Journal) {
        self.instances.retain(|instance, Instance { players, numbers, .. }| {
            if on(instance) {
                let before = players.len();
                players.retain(|_, presences| remove_from(presences, numbers, journal, &goes));
                self.players -= before - players.len();
            }
            !players.is_empty()
        });
    }

    /// Whether any small change may be waiting for its time.
    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// Broadcasts the small changes whose time has come.
    pub fn release_held(&mut self, now: Instant, journal: &mut Journal) {
        self.held.retain(|(instance, player, kind)| {
            let presences = self.instances.get_mut(instance).and_then(|known| known.players.get_mut(player));
            let Some(presence) = presences.and_then(|presences| presences[*kind as usize].as_mut()) else {
                return false;
            };
            let verdict = presence.release(journal.draft(), now, &self.config);
            if verdict == Verdict::Broadcast {
                journal.moved(&presence.subject);
            }
            verdict == Verdict::Hold
        });
    }

    /// Visits those who match and may be news to a viewer who has `seen` a version, in order and beginning `after` a
    /// player. Once `visit` returns false, it stops with that player, and says who that was.
    pub fn for_each_matching(
        &mut self,
        interest: &Interest,
        seen: Option<Version>,
        after: Option<(&InstanceId, &PlayerId)>,
        mut visit: impl FnMut(&mut Presence) -> bool,
    ) -> Option<(InstanceId, PlayerId)> {
        let only_instance = interest.filter.instance.as_ref().map_or(Unbounded, Included);
        let only_player = interest.filter.player.as_ref().map_or(Unbounded, Included);
        let first = after.map_or(only_instance, |(id, _)| Included(id));
        for (id, instance) in self.instances.range_mut::<InstanceId, _>((first, only_instance)) {
            let is_known = interest.form == Form::Roster && seen.is_some_and(|seen| instance.last_arrival <= seen);
            if is_known || !interest.reach.has(id) {
                continue;
            }
            let first = after.filter(|(at, _)| *at == id).map_or(only_player, |(_, player)| Excluded(player));
            for (player, presences) in instance.players.range_mut::<PlayerId, _>((first, only_player)) {
                let mut goes_on = true;
                for presence in presences.iter_mut().flatten().filter(|presence| interest.includes(&presence.subject)) {
                    goes_on &= visit(presence);
                }
                if !goes_on {
                    return Some((id.clone(), player.clone()));
                }
            }
        }
        None
    }
}

/// Removes the presences that `goes` picks. Returns whether either is left.
fn remove_from(
    presences: &mut Presences,
    numbers: &mut Numbers,
    journal: &mut Journal,
    goes: impl Fn(&Presence) -> bool,
) -> bool {
    for slot in presences.iter_mut() {
        if let Some(presence) = slot.take_if(|presence| goes(presence)) {
            numbers.give_back(presence.subject.number);
            journal.left(presence.subject);
        }
    }
    presences.iter().any(Option::is_some)
}
