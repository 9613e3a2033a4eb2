//! When an instance was recording actions, so that "nobody did anything" can be told from "nothing was recorded".

use serde::{Deserialize, Serialize};

use crate::{Reporting, Window, instance::note, reporting::GAP_MS};

/// What one sender has shown of that. Each list is in order, and they can be merged in any order.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ActionTimes {
    /// The stretches of the heartbeats that say so.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    on: Vec<Window>,
    /// Those of the heartbeats that do not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    off: Vec<Window>,
    /// Those of the actions that no heartbeat speaks for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sent: Vec<Window>,
}

impl ActionTimes {
    /// Notes what a heartbeat says.
    pub fn told(&mut self, time_ms: i64, is_recording: bool) {
        note(if is_recording { &mut self.on } else { &mut self.off }, Window::at(time_ms));
    }

    /// Notes an action.
    pub fn acted(&mut self, time_ms: i64) {
        note(&mut self.sent, Window::at(time_ms));
    }

    /// Adds all that `other` knows.
    pub fn absorb(&mut self, other: &Self) {
        other.on.iter().for_each(|stretch| note(&mut self.on, *stretch));
        other.off.iter().for_each(|stretch| note(&mut self.off, *stretch));
        other.sent.iter().for_each(|stretch| note(&mut self.sent, *stretch));
        let Self { on, off, sent } = self;
        let has_heartbeat = |window| beside(on, window).chain(beside(off, window)).next().is_some();
        sent.retain(|stretch| !has_heartbeat(Reporting::bearing_on(*stretch)));
    }

    /// Whether nothing has been noted.
    pub fn is_empty(&self) -> bool {
        self.on.is_empty() && self.off.is_empty() && self.sent.is_empty()
    }

    /// Forgets the times of actions, which tell when a player was on.
    pub fn keep_only_heartbeats(&mut self) {
        self.sent.clear();
    }

    /// The stretches of the actions that no heartbeat speaks for. They are signs of life too.
    pub fn sent(&self) -> &[Window] {
        &self.sent
    }

    /// A window without the minute round each of those, which counts as recorded.
    pub fn outside_sent(&self, window: Window) -> Vec<Window> {
        let round = |it: Window| Window { from_ms: it.from_ms - GAP_MS / 2, to_ms: it.to_ms + GAP_MS / 2 };
        let near = beside(&self.sent, Reporting::bearing_on(window)).map(round).filter(|it| it.overlaps(window));
        let near = Vec::from_iter(near);
        // `outside` would drop a window of one millisecond.
        if near.is_empty() { vec![window] } else { window.outside(&near) }
    }

    /// The parts of a stretch of reporting in which actions were not recorded.
    pub fn unrecorded(&self, reported: Window) -> Vec<Window> {
        let meets = |stretches, part| beside(stretches, part).next().is_some();
        // Heartbeats come some seconds apart, so play begins a little before the first, and goes on after the last.
        let is_fringe =
            |part: Window| part.to_ms - part.from_ms <= GAP_MS && meets(&self.on, part) && !meets(&self.off, part);
        let parts = reported.outside(&self.on).into_iter().filter(|part| !is_fringe(*part));
        let mut unrecorded = Vec::from_iter(parts.flat_map(|part| self.outside_sent(part)));
        // A short lapse lies within one stretch of `on`, which does not say which heartbeats came before and after it.
        for off in beside(&self.off, reported) {
            let lapses = beside(&self.on, off).filter(|on| on.overlaps(off));
            unrecorded
                .extend(lapses.filter_map(|on| on.intersection(Reporting::bearing_on(off))?.intersection(reported)));
        }
        unrecorded.sort_by_key(|part| part.from_ms);
        unrecorded.dedup_by(|later, earlier| {
            let is_one = earlier.overlaps(*later);
            if is_one {
                *earlier = earlier.union(*later);
            }
            is_one
        });
        unrecorded
    }
}

/// The stretches that overlap a window.
fn beside(stretches: &[Window], window: Window) -> impl Iterator<Item = Window> {
    let first = stretches.partition_point(|stretch| stretch.to_ms < window.from_ms);
    stretches[first..].iter().copied().take_while(move |stretch| stretch.from_ms <= window.to_ms)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 1,000 seconds of reporting, with a heartbeat every ten seconds for which `says` has a word.
    fn unrecorded(says: impl Fn(i64) -> Option<bool>, actions: &[i64]) -> Vec<(i64, i64)> {
        let (mut one, mut all) = (ActionTimes::default(), ActionTimes::default());
        actions.iter().for_each(|second| one.acted(second * 1000));
        for second in (0..=1000).step_by(10) {
            says(second).into_iter().for_each(|is_recording| one.told(second * 1000, is_recording));
        }
        all.absorb(&one);
        let parts = all.unrecorded(Window { from_ms: 0, to_ms: 1_000_000 });
        parts.iter().map(|part| (part.from_ms / 1000, part.to_ms / 1000)).collect()
    }

    #[test]
    fn only_the_time_between_heartbeats_that_say_so_is_recorded() {
        assert_eq!(unrecorded(|_| Some(true), &[]), []);
        assert_eq!(unrecorded(|_| Some(false), &[500]), [(0, 1000)]);
        assert_eq!(unrecorded(|second| Some((200..=700).contains(&second)), &[]), [(0, 200), (700, 1000)]);
        assert_eq!(unrecorded(|second| Some(second < 1000), &[]), [(990, 1000)]);
    }

    #[test]
    fn a_lapse_of_one_heartbeat_shows_and_the_fringes_of_play_do_not() {
        assert_eq!(unrecorded(|second| Some(second != 500), &[]), [(440, 560)]);
        assert_eq!(unrecorded(|second| (10..=980).contains(&second).then_some(true), &[]), []);
    }

    #[test]
    fn without_heartbeats_the_minute_round_each_action_is_recorded() {
        assert_eq!(unrecorded(|_| None, &[]), [(0, 1000)]);
        assert_eq!(unrecorded(|_| None, &[100, 150, 600]), [(0, 70), (180, 570), (630, 1000)]);
    }
}
