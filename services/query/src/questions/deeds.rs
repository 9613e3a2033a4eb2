//! What a player removed and built in each session of a journey. An action counts in one session at most.

use std::{collections::BTreeMap, ops::Range};

use spoor_api::questions::JourneySession;
use spoor_datasets::actions::Action;
use spoor_model::{InstanceId, Kind, Surface, Window};
use spoor_paths::Rules;

use super::{
    actions::{BUILT, Tally},
    scan::Overflow,
};
use crate::reading::Place;

/// A player may act this long before their first sample on a surface is taken.
const EARLY_MS: i64 = 1000;

pub struct Deeds {
    /// Those of all pages, in the order of their starts, since an action may belong to one on another page.
    sessions: Vec<JourneySession>,
    page: Range<usize>,
    /// The numbers of each place's sessions, indexed by [`Kind`].
    places: BTreeMap<(InstanceId, Surface), [Vec<usize>; 2]>,
}

impl Deeds {
    pub fn new(page: Vec<JourneySession>, [before, after]: [Vec<JourneySession>; 2]) -> Self {
        let numbers = before.len()..before.len() + page.len();
        let mut sessions = Vec::from_iter([before, page, after].into_iter().flatten());
        let mut places = BTreeMap::<_, [Vec<_>; 2]>::new();
        for (number, session) in sessions.iter_mut().enumerate() {
            (session.removed, session.built) = (Some(0), Some(0));
            let place = (session.instance_id.clone(), session.surface.clone());
            places.entry(place).or_default()[session.kind as usize].push(number);
        }
        Self { sessions, page: numbers, places }
    }

    /// The time in which an action may belong to a session of the page.
    pub fn window(&self) -> Window {
        self.sessions[self.page.clone()].iter().map(reach).fold(Window::NEVER, Window::union)
    }

    pub fn into_page(mut self) -> Vec<JourneySession> {
        self.sessions.drain(self.page).collect()
    }
}

/// One who stands still is sampled seldom, so they may act well after a session's last sample.
fn reach(session: &JourneySession) -> Window {
    let to_ms = session.end_ms.map_or(i64::MAX, |end_ms| end_ms + Rules::default().gap_ms);
    Window { from_ms: session.start_ms - EARLY_MS, to_ms }
}

impl Tally for Deeds {
    fn add(&mut self, place: Place<'_>, time_ms: i64, action: &Action<'_>) -> Result<(), Overflow> {
        let Some(here) = self.places.get(&(place.instance.clone(), place.surface.clone())) else { return Ok(()) };
        for kind in action.remote.then_some(Kind::Camera).into_iter().chain([Kind::Player]) {
            let numbers = &here[kind as usize];
            let begun = numbers.partition_point(|number| self.sessions[*number].start_ms - EARLY_MS <= time_ms);
            let latest = numbers[..begun].last().map(|number| &mut self.sessions[*number]);
            let Some(session) = latest.filter(|session| time_ms <= reach(session).to_ms) else { continue };
            let total = if action.is_removal() { &mut session.removed } else { &mut session.built };
            if action.is_removal() || action.action == BUILT {
                *total.get_or_insert(0) += u64::from(action.count);
            }
            break;
        }
        Ok(())
    }
}
