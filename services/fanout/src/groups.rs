//! Viewers with the same filter and the same rights form a group. A change wakes only the groups that it concerns.

use std::{
    borrow::Cow,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use spoor_api::live::{Departure, Filter};
use spoor_model::{Kind, spelling::folded};
use spoor_runtime::Reach;
use tokio::sync::watch;

use crate::{
    frame::{Cursor, Form, Part},
    subject::{Subject, Version},
};

/// Roughly what it takes to keep a part, besides its bytes.
const ENTRY_BYTES: usize = 256;

/// What a viewer asks for, and what it may see.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Interest {
    pub filter: Filter,
    /// Its delay is kept by the choice of the hub.
    pub reach: Reach,
    pub form: Form,
}

impl Default for Interest {
    fn default() -> Self {
        Self { filter: Filter::default(), reach: Reach { hidden: false, ..Reach::ALL }, form: Form::Json }
    }
}

impl Interest {
    /// Every position, departure and wake-up passes this test, so it is the one place where players are hidden.
    pub fn includes(&self, subject: &Subject) -> bool {
        let Departure { instance_id, surface, player_id, kind } = &subject.who;
        (self.reach.hidden || !subject.concealed)
            && (self.reach.cameras || *kind != Kind::Camera)
            && self.reach.has(instance_id)
            && self.filter.matches(instance_id, surface, player_id, *kind)
    }
}

/// What the viewers of one interest share.
#[derive(Debug, Default)]
pub struct Group {
    pub interest: Interest,
    viewers: usize,
    /// The version of the last change that matched. Viewers wait on `signal`, which holds the same.
    pub last_change: Version,
    signal: watch::Sender<Version>,
    /// The version of the last departure that matched.
    pub last_departure: Version,
    /// The version of the last matching departure that the journal no longer has.
    pub forgotten: Version,
    lockstep: Option<Lockstep>,
}

/// For one frame interval, every viewer of a group is brought to the same version. That keeps them in step, so
/// that they all need the same frame in the next interval too.
#[derive(Debug)]
struct Lockstep {
    version: Version,
    started: Instant,
    /// The parts made so far, by the version that their frame starts from and their place in it.
    parts: HashMap<(Version, Cursor), Part>,
    bytes: usize,
}

impl Group {
    /// Wakes the viewers, once a version.
    pub fn changed(&mut self, version: Version) {
        if self.last_change != version {
            self.last_change = version;
            self.signal.send_replace(version);
        }
    }

    /// The version to which an update is to take a viewer who has `seen` one.
    pub fn step(&mut self, seen: Version, published: Version, now: Instant, interval: Duration) -> Version {
        // A new frame holds the present, which may be ahead of the lockstep. The next frame then repeats a position,
        // which does no harm, but a player must not be on a new surface before they have left the old one.
        let serves = |lockstep: &Lockstep| {
            (lockstep.version > seen && now < lockstep.started + interval)
                && (lockstep.version >= self.last_departure || lockstep.parts.contains_key(&(seen, Cursor::Start)))
        };
        let lockstep = self.lockstep.take().filter(serves);
        let new = || Lockstep { version: published, started: now, parts: HashMap::default(), bytes: 0 };
        self.lockstep.insert(lockstep.unwrap_or_else(new)).version
    }

    /// A part of the update between two versions, if another viewer has needed it.
    pub fn shared(&self, from: Version, to: Version, cursor: &Cursor) -> Option<Part> {
        self.lockstep.as_ref().filter(|lockstep| lockstep.version == to)?.parts.get(&(from, cursor.clone())).cloned()
    }

    /// Keeps a part for the other viewers, as long as that takes no more than half a part for each of them.
    pub fn share(&mut self, from: Version, to: Version, cursor: Cursor, part: &Part) {
        let room = (self.viewers - 1) * self.interest.form.part_bytes() / 2;
        if let Some(lockstep) = self.lockstep.as_mut().filter(|it| it.version == to && it.bytes < room) {
            lockstep.bytes += part.bytes.len() + ENTRY_BYTES;
            lockstep.parts.insert((from, cursor), part.clone());
        }
    }
}

/// All groups, each filed under the narrowest field of its filter.
#[derive(Debug, Default)]
pub struct Groups {
    /// By player, by instance, by surface, and those whose filter has none of these.
    by_field: [HashMap<Box<str>, Vec<Group>>; 4],
}

/// The field, by its place in `by_field`, and the value that a filter is filed under.
fn address(filter: &Filter) -> (usize, Cow<'_, str>) {
    match filter {
        Filter { player: Some(player), .. } => (0, player.folded().into()),
        Filter { instance: Some(instance), .. } => (1, instance.as_str().into()),
        Filter { surface: Some(surface), .. } => (2, folded(surface.as_str())),
        _ => (3, "".into()),
    }
}

impl Groups {
    /// Adds a viewer, and gives it the version of the group's last change to wait on.
    pub fn join(&mut self, interest: &Interest) -> watch::Receiver<Version> {
        if let Some(group) = self.get_mut(interest) {
            group.viewers += 1;
            return group.signal.subscribe();
        }
        let group = Group { interest: interest.clone(), viewers: 1, ..Group::default() };
        let ((field, name), receiver) = (address(&interest.filter), group.signal.subscribe());
        self.by_field[field].entry(name.into()).or_default().push(group);
        receiver
    }

    /// Removes a viewer, and the group with its last one.
    pub fn leave(&mut self, interest: &Interest) {
        let (field, name) = address(&interest.filter);
        let Some(groups) = self.by_field[field].get_mut(&*name) else { return };
        groups.retain_mut(|group| {
            group.viewers -= usize::from(group.interest == *interest);
            group.viewers > 0
        });
        if groups.is_empty() {
            self.by_field[field].remove(&*name);
        }
    }

    pub fn get_mut(&mut self, interest: &Interest) -> Option<&mut Group> {
        let (field, name) = address(&interest.filter);
        self.by_field[field].get_mut(&*name)?.iter_mut().find(|group| group.interest == *interest)
    }

    /// Visits the groups that want to hear of this player or camera on this surface.
    pub fn for_each_watching(&mut self, subject: &Subject, visit: impl FnMut(&mut Group)) {
        let Departure { instance_id, surface, player_id, .. } = &subject.who;
        self.by_field
            .iter_mut()
            .zip([player_id.folded(), instance_id.as_str(), &folded(surface.as_str()), ""])
            .filter_map(|(field, name)| field.get_mut(name))
            .flatten()
            .filter(|group| group.interest.includes(subject))
            .for_each(visit);
    }

    /// Has the viewers whose interest is picked take an update.
    pub fn wake(&mut self, version: Version, picks: impl Fn(&Interest) -> bool) {
        let groups = self.by_field.iter_mut().flat_map(HashMap::values_mut).flatten();
        groups.filter(|group| picks(&group.interest)).for_each(|group| group.changed(version));
    }

    /// Has every viewer take a new snapshot, and drops the frames that were made before.
    pub fn start_over(&mut self, version: Version) {
        for group in self.by_field.iter_mut().flat_map(HashMap::values_mut).flatten() {
            group.changed(version);
            (group.forgotten, group.lockstep) = (version, None);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_goes_with_its_last_viewer_and_leaves_nothing_behind() {
        let mut groups = Groups::default();
        let instance = Filter { instance: Some("7".parse().unwrap()), ..Filter::default() };
        let surface = Filter { surface: Some("nauvis".parse().unwrap()), ..instance.clone() };
        let [instance, surface] = [instance, surface].map(|filter| Interest { filter, ..Interest::default() });
        for interest in [&instance, &instance, &surface] {
            groups.join(interest);
        }
        groups.leave(&instance);
        groups.leave(&surface);
        assert!(groups.get_mut(&instance).is_some());
        assert!(groups.get_mut(&surface).is_none());
        groups.leave(&instance);
        assert!(groups.by_field.iter().all(HashMap::is_empty));
    }
}
