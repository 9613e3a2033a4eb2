//! Gives events a wall time from their game time, and knows whose sessions are open.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spoor_api::events::SessionEnd;
use spoor_model::{EventType, InstanceId, PlayerId, Tick};

use super::{
    candidate::{Candidate, Facts},
    read::Row,
    shift::Shift,
};

/// The wall time that a reload is taken to last.
const RELOAD_MS: i64 = 1000;
/// How far a log's rows may be out of order. A player who sets off is also reported for the round before.
const DISORDER_MS: i64 = 2000;
/// How long after its tick an action may be written, with a margin. The game first gathers a burst.
const GATHERING_MS: i64 = 3000;

/// A tick and its wall time. Other ticks are dated from it at full game speed.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Anchor {
    tick: Tick,
    time_ms: i64,
}

/// The last tick of each instance that was not an action's, and the time that it was given.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Anchors(BTreeMap<InstanceId, Anchor>);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Player {
    time_ms: i64,
    /// The player's last tick, and the instance's count of reloads at the time.
    tick: Option<(Tick, u64)>,
    /// The same for their camera, whose samples need not be in step with the body's.
    #[serde(default)]
    camera_tick: Option<(Tick, u64)>,
    /// Earlier positions in the same whole second.
    repeats: i64,
    playing: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Instance {
    anchor: Option<Anchor>,
    latest_ms: Option<i64>,
    /// The highest tick since the last reload.
    #[serde(default)]
    highest: Option<Tick>,
    reloads: u64,
    /// The most repeats that any player has had, which tells the rate of sampling.
    most_repeats: i64,
    players: BTreeMap<PlayerId, Player>,
}

/// The clocks of a recording, as far as it has been read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Timeline {
    default_instance: InstanceId,
    instances: BTreeMap<InstanceId, Instance>,
    /// The time of the last event. An instance that appears for the first time starts here.
    current_ms: i64,
    start_ms: i64,
    /// From the start to the latest event whose time depends on the start.
    pub span_ms: i64,
    /// Whether some event had a wall time of its own, which those after it then follow. The span is then final.
    pub pinned: bool,
    /// Whether rows come in the order in which they happened.
    #[serde(default)]
    in_order: bool,
    /// The times between which the rows are known to have been written.
    #[serde(default)]
    pub window: Option<(i64, i64)>,
    /// Whether the start is only the latest that is possible, as the date of a file that may have been copied is.
    #[serde(default)]
    is_estimated: bool,
    /// What the rows of a growing file had come to before these, and when these were written.
    #[serde(default)]
    earlier: Option<(Anchors, i64)>,
    /// The same with these rows. It is kept only if there is an `earlier`.
    #[serde(default)]
    pub anchors: Anchors,
    /// For the times that it gives to a file that has none.
    #[serde(skip)]
    shifts: BTreeMap<InstanceId, Shift>,
    /// For a file's own times.
    #[serde(skip)]
    corrections: BTreeMap<InstanceId, Shift>,
}

impl Timeline {
    /// A timeline whose first event is at `start_ms`, unless it says otherwise.
    pub fn new(start_ms: i64, default_instance: InstanceId) -> Self {
        Self {
            default_instance,
            instances: BTreeMap::new(),
            current_ms: start_ms,
            start_ms,
            span_ms: 0,
            pinned: false,
            in_order: false,
            window: None,
            is_estimated: false,
            earlier: None,
            anchors: Anchors::default(),
            shifts: BTreeMap::new(),
            corrections: BTreeMap::new(),
        }
    }

    /// For a log, where anybody's tick that falls back tells a reload.
    pub fn in_order(self) -> Self {
        Self { in_order: true, ..self }
    }

    /// For rows that were written between two times and end at the second. If their ticks take longer, because the
    /// game was sped up or a later save was loaded, they are squeezed to fit.
    pub fn within(self, from_ms: i64, to_ms: i64) -> Self {
        Self { window: Some((from_ms, to_ms)), ..self }
    }

    /// For rows that were added to a log at `written_ms`. An action among them may belong with the rows before.
    pub fn after(self, anchors: &Anchors, written_ms: i64) -> Self {
        Self { earlier: Some((anchors.clone(), written_ms)), anchors: anchors.clone(), ..self }
    }

    /// Says whether the rows may be older than the start makes them.
    pub fn estimated(self, is_estimated: bool) -> Self {
        Self { is_estimated, ..self }
    }

    /// Moves the times that it gives if they are all guessed, and otherwise those that [`Self::corrected`] is shown.
    pub fn shifted(self, shifts: BTreeMap<InstanceId, Shift>, is_guess: bool) -> Self {
        if is_guess { Self { shifts, ..self } } else { Self { corrections: shifts, ..self } }
    }

    /// The row as it is to be dated and sent.
    pub fn corrected(&self, mut row: Row) -> Row {
        if let Row::Candidate(entry) = &mut row
            && let Ok(Facts { instance, time_ms: Some(time_ms), .. }) = &entry.facts
            && let Some(shift) = self.corrections.get(instance.as_ref().unwrap_or(&self.default_instance))
        {
            entry.move_to(shift.moved(*time_ms));
        }
        row
    }

    fn moved(&self, instance: &InstanceId, time_ms: i64) -> i64 {
        self.shifts.get(instance).map_or(time_ms, |shift| shift.moved(time_ms))
    }

    /// Whether the last event may be older than the time that it was given.
    pub fn is_estimate(&self) -> bool {
        self.is_estimated && !self.pinned
    }

    fn fitted(&self, time_ms: i64) -> i64 {
        let Some((from_ms, to_ms)) = self.window.filter(|_| !self.pinned) else { return time_ms };
        let scale = ((to_ms - from_ms) as f64 / (to_ms - self.start_ms).max(1) as f64).min(1.0);
        (to_ms - ((to_ms - time_ms) as f64 * scale).round() as i64).max(from_ms)
    }

    /// The wall time of the next event.
    pub fn date(&mut self, entry: &Candidate) -> i64 {
        let Ok(event) = &entry.facts else { return self.fitted(self.current_ms) };
        let id = event.instance.as_ref().unwrap_or(&self.default_instance);
        if let Some(time_ms) = self.by_earlier_rows(id, event) {
            return time_ms;
        }
        let instance = self.instances.entry(id.clone()).or_default();
        let latest_ms = instance.latest_ms.unwrap_or(self.current_ms);
        if let Some(tick) = event.tick.filter(|_| event.may_lag()) {
            // A tag still shows how far the game had come, so that a fresh start from before it is a reload.
            instance.highest = instance.highest.max(Some(tick).filter(|_| !event.is_action));
            // An action is written after its tick, so one that falls back tells no reload.
            instance.anchor.get_or_insert(Anchor { tick, time_ms: event.time_ms.unwrap_or(latest_ms) });
        } else if let Some(tick) = event.tick {
            // Heartbeats and fresh starts are in order in any file.
            let is_in_order = self.in_order || event.is_fresh_start || event.event_type == Some(EventType::Heartbeat);
            instance.observe(tick, is_in_order, latest_ms);
        }
        let time_ms = match &event.player {
            Some(player) if event.is_position() => instance.date_position(player, event, latest_ms),
            _ => instance.date_other(event, latest_ms),
        };
        instance.latest_ms = instance.latest_ms.max(Some(time_ms));
        self.current_ms = time_ms;
        self.pinned |= event.time_ms.is_some();
        if !self.pinned {
            self.span_ms = self.span_ms.max(time_ms - self.start_ms);
        }
        let time_ms = self.moved(id, self.fitted(time_ms));
        if let Some(tick) = event.tick.filter(|_| !event.may_lag() && self.earlier.is_some()) {
            self.anchors.0.insert(id.clone(), Anchor { tick, time_ms });
        }
        time_ms
    }

    /// The time of an action that has just been written, unless the game was paused, slow or reloaded meanwhile.
    fn by_earlier_rows(&self, instance: &InstanceId, event: &Facts) -> Option<i64> {
        let (anchors, written_ms) = self.earlier.as_ref().filter(|_| event.may_lag() && event.time_ms.is_none())?;
        let anchor = anchors.0.get(instance)?;
        let time_ms = anchor.time_ms + event.tick?.millis_since(anchor.tick);
        (written_ms - GATHERING_MS..=*written_ms).contains(&time_ms).then_some(time_ms)
    }

    /// An end for each open session, at the time of its last position.
    pub fn session_ends(&self) -> impl Iterator<Item = SessionEnd> {
        self.instances.iter().flat_map(|(instance_id, instance)| {
            instance.players.iter().filter(|(_, player)| player.playing).map(|(player_id, player)| SessionEnd {
                player_id: player_id.to_string(),
                instance_id: Some(instance_id.to_string()),
                time_ms: Some(self.moved(instance_id, player.time_ms)),
                kind: None,
            })
        })
    }
}

impl Instance {
    fn observe(&mut self, tick: Tick, is_in_order: bool, latest_ms: i64) {
        if is_in_order && self.highest.is_some_and(|highest| highest.millis_since(tick) > DISORDER_MS) {
            self.reloads += 1;
            (self.anchor, self.highest) = (Some(Anchor { tick, time_ms: latest_ms + RELOAD_MS }), None);
        }
        if is_in_order {
            self.anchor.get_or_insert(Anchor { tick, time_ms: latest_ms });
        }
        self.highest = self.highest.max(Some(tick));
    }

    fn date_position(&mut self, name: &PlayerId, event: &Facts, latest_ms: i64) -> i64 {
        let player = self.players.entry(name.clone()).or_insert(Player { time_ms: i64::MIN, ..Player::default() });
        let mut derived_ms = latest_ms;
        if let Some(tick) = event.tick {
            // Only a player's own ticks tell a reload: a file may hold one player's whole track after another's.
            let last = if event.camera { &mut player.camera_tick } else { &mut player.tick };
            if last.is_some_and(|(last, reloads)| tick < last && reloads == self.reloads) {
                self.reloads += 1;
                self.highest = Some(tick);
                self.anchor = Some(Anchor { tick, time_ms: latest_ms + RELOAD_MS });
            }
            if let Some(time_ms) = event.time_ms {
                self.anchor = Some(Anchor { tick, time_ms });
            }
            let anchor = self.anchor.get_or_insert(Anchor { tick, time_ms: latest_ms });
            derived_ms = anchor.time_ms + tick.millis_since(anchor.tick);
            if event.coarse {
                // The server spreads such ticks over their second. If wall time did not follow, it would be a
                // staircase, and simplification would have to keep every step.
                player.repeats = if *last == Some((tick, self.reloads)) { player.repeats + 1 } else { 0 };
                self.most_repeats = self.most_repeats.max(player.repeats);
                derived_ms += player.repeats * 1000 / (self.most_repeats + 1);
            }
            *last = Some((tick, self.reloads));
        }
        player.time_ms = event.time_ms.unwrap_or(derived_ms.max(player.time_ms));
        player.playing = true;
        player.time_ms
    }

    fn date_other(&mut self, event: &Facts, latest_ms: i64) -> i64 {
        let by_tick = event.tick.zip(self.anchor).map(|(tick, anchor)| anchor.time_ms + tick.millis_since(anchor.tick));
        let mut derived_ms = latest_ms;
        match (event.event_type, event.player.as_ref().and_then(|name| self.players.get_mut(name))) {
            (Some(EventType::SessionEnd), Some(player)) if !event.camera => {
                player.playing = false;
                derived_ms = by_tick.unwrap_or(latest_ms).max(player.time_ms);
            }
            (Some(EventType::SessionEnd), None) if !event.camera => {}
            (Some(EventType::InstanceStop), _) => self.players.values_mut().for_each(|player| player.playing = false),
            _ => derived_ms = by_tick.unwrap_or(latest_ms),
        }
        event.time_ms.unwrap_or(derived_ms)
    }
}

#[cfg(test)]
mod tests {
    use spoor_events::Validator;

    use super::*;

    fn position(player: &str, sec: u32) -> String {
        format!(r#"{{"playerId":"{player}","surface":"n","x":0,"y":0,"sec":{sec}}}"#)
    }

    fn date(rows: &[String]) -> (Vec<i64>, Timeline) {
        let mut timeline = Timeline::new(100_000, InstanceId::new("7").unwrap());
        let times = rows
            .iter()
            .map(|row| timeline.date(&Candidate::new(Some(1), row.clone(), &mut Validator::new(1 << 40))))
            .collect();
        (times, timeline)
    }

    #[test]
    fn the_first_row_is_at_the_start_and_the_rest_follow_game_time() {
        let (times, timeline) = date(&[position("a", 50), position("a", 60), position("b", 52)]);
        assert_eq!(times, [100_000, 110_000, 102_000]);
        assert_eq!(timeline.span_ms, 10_000);
    }

    #[test]
    fn a_reload_moves_wall_time_on_once_for_all_players() {
        let rows = [("a", 50), ("b", 60), ("a", 5), ("b", 5), ("a", 7)].map(|(player, sec)| position(player, sec));
        assert_eq!(date(&rows).0, [100_000, 110_000, 111_000, 111_000, 113_000]);
    }

    #[test]
    fn positions_that_share_a_second_are_spread_over_it() {
        let (times, _) = date(&[0, 0, 0, 0, 1, 1, 1, 1].map(|sec| position("a", sec)));
        assert!(times.is_sorted());
        assert_eq!(times[4..], [101_000, 101_250, 101_500, 101_750]);
    }

    #[test]
    fn actions_are_dated_by_their_ticks_and_neither_open_a_session_nor_tell_a_reload() {
        let action = |sec| position("c", sec).replace('{', r#"{"type":"action","action":"mined","#);
        let rows = [action(48), action(49), position("a", 50), position("a", 60), action(55), position("a", 61)];
        let (times, timeline) = date(&rows);
        assert_eq!(times, [100_000, 101_000, 102_000, 112_000, 107_000, 113_000]);
        assert_eq!(timeline.session_ends().count(), 1);

        let mut log = Timeline::new(100_000, InstanceId::new("7").unwrap()).in_order();
        let dated = rows.map(|row| log.date(&Candidate::new(Some(1), row, &mut Validator::new(1 << 40))));
        assert_eq!(times, dated);
    }

    #[test]
    fn a_bad_row_does_not_move_the_clock() {
        let bad = r#"{"playerId":"a","surface":"n","x":null,"y":0,"sec":0}"#.to_owned();
        assert_eq!(date(&[position("a", 50), bad, position("a", 51)]).0[2], 101_000);
    }

    #[test]
    fn a_chunk_takes_the_latest_time_whatever_its_tick() {
        let colors = spoor_terrain::encode_colors(&[0; 1024]);
        let chunk = |tick| format!(r#"{{"type":"chunk","surface":"n","x":0,"y":0,"colors":"{colors}","tick":{tick}}}"#);
        let (times, _) = date(&[chunk(9000), position("a", 50), position("a", 51), chunk(0), position("a", 52)]);
        assert_eq!(times, [100_000, 100_000, 101_000, 101_000, 102_000]);
    }

    #[test]
    fn rows_without_a_wall_time_follow_one_that_has_it() {
        let dated = position("a", 50).replace('}', r#","timeMs":1000005000000}"#);
        let (times, timeline) = date(&[dated, position("a", 51)]);
        assert_eq!((times, timeline.span_ms), (vec![1_000_005_000_000, 1_000_005_001_000], 0));
    }

    #[test]
    fn only_sessions_that_are_still_open_are_ended() {
        let left = r#"{"type":"sessionEnd","playerId":"b","instanceId":7}"#.to_owned();
        let camera = r#"{"type":"sessionEnd","playerId":"a","kind":"camera"}"#.to_owned();
        let (_, timeline) = date(&[position("a", 1), position("b", 2), left, camera]);
        let ends: Vec<_> = timeline.session_ends().map(|end| (end.player_id, end.time_ms)).collect();
        assert_eq!(ends, [("a".to_owned(), Some(100_000))]);
    }
}
