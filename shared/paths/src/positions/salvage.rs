//! Reads a `.positions` file that may be damaged, and finds its way back to the sound records.
//!
//! The format has no checksums or separators, and Clusterio appends after a torn write as if nothing had happened, so
//! a stump and the bytes after it often decode as a record that nobody wrote. What gives such a record away is that
//! another reading, which begins inside it, fits better with the file so far: its players, their places and the clock.

use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::Record;
use spoor_model::wire::Cursor;

/// How many records make up a reading.
const DEPTH: usize = 4;
const NEAR_MS: u32 = 3_600_000;
const NEAR_TILES: u32 = 4096;
/// Factorio's map ends here.
const MAP_EDGE: u32 = 1_000_000;
/// 2012 to 2100.
const LIKELY_SECONDS: RangeInclusive<u32> = 1_325_376_000..=4_102_444_800;
/// The bytes of a start before its name.
const START_HEAD: usize = 8;
const LONGEST_NAME: usize = 4096;

/// What the next bytes of a file are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Step<'a> {
    /// The sound record that they begin with, if any.
    pub record: Option<Record<'a>>,
    /// How far to advance: at least one byte.
    pub length: usize,
    /// How many of those bytes, at their end, belong to no record.
    pub skipped: usize,
}

/// How well a record fits with those before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Strange,
    Possible,
    Expected,
}

/// A reader that is shown a file a stretch at a time.
#[derive(Debug, Default)]
pub struct Salvager {
    /// Every id so far, and where its player last was in this session.
    places: HashMap<u16, Option<[i32; 2]>>,
    highest_id: u16,
    clock_ms: Option<u32>,
    /// Whether the last byte was skipped, so that nothing says that a record begins here.
    lost: bool,
}

impl Salvager {
    /// No decision depends on more bytes than this.
    pub const LOOKAHEAD: usize = 2 * LONGEST_NAME;

    /// Reads on. `ahead` is the unread part of the file, or at least [`Salvager::LOOKAHEAD`] bytes of it.
    pub fn step<'a>(&mut self, ahead: &'a [u8]) -> Option<Step<'a>> {
        if ahead.is_empty() {
            return None;
        }
        let step = if self.lost && !self.resumes_at(ahead) { None } else { self.judge(ahead) };
        self.lost = step.is_none();
        let step = step.unwrap_or(Step { record: None, length: 1, skipped: 1 });
        if let Some(record) = &step.record {
            self.places.insert(record.player_id(), place(record));
            self.highest_id = self.highest_id.max(record.player_id());
            self.clock_ms = Some(clock_ms(record));
        }
        Some(step)
    }

    fn judge<'a>(&self, ahead: &'a [u8]) -> Option<Step<'a>> {
        if let Some(step) = overlong_start(ahead) {
            return Some(step);
        }
        let (record, rest) = read(ahead)?;
        let length = ahead.len() - rest.len();
        let sound = Step { record: Some(record), length, skipped: 0 };
        let fit = self.fit(&record, &[]);
        let next = read(rest).map(|(next, _)| self.fit(&next, &[record]));
        if fit == Fit::Expected && next == Some(Fit::Expected) {
            return Some(sound);
        }

        // A reading that is merely possible all along proves nothing, since any bytes may look like that.
        let to_beat = self.support(ahead).max(DEPTH * Fit::Possible as usize);
        // A record that leads nowhere may have borrowed its last bytes, however well it fits.
        let claim = if rest.is_empty() || next >= Some(Fit::Possible) { fit } else { fit.min(Fit::Possible) };
        let wins = |rival: &[u8]| self.rivals(rival, claim) && self.support(rival) > to_beat;
        if let Some(stump) = (1..length).find(|inside| wins(&ahead[*inside..])) {
            return Some(Step { record: None, length: stump, skipped: stump });
        }
        let believed = match fit {
            Fit::Expected => true,
            Fit::Possible => rest.first().is_none_or(|byte| is_type(*byte)),
            Fit::Strange => next.is_some() || rest.is_empty(),
        };
        believed.then_some(sound)
    }

    /// Whether the record here could take the place of one that fits like this.
    fn rivals(&self, ahead: &[u8], fit: Fit) -> bool {
        let Some((rival, rest)) = read(ahead) else { return false };
        let confirmed = || read(rest).is_some_and(|(next, _)| is_near(clock_ms(&rival), clock_ms(&next)));
        match (self.fit(&rival, &[]), fit) {
            (Fit::Expected, _) | (Fit::Possible, Fit::Strange) => true,
            (Fit::Possible, Fit::Possible) => confirmed(),
            (Fit::Possible, Fit::Expected) | (Fit::Strange, _) => false,
        }
    }

    /// In the midst of damage, a record needs the next ones to vouch for it.
    fn resumes_at(&self, ahead: &[u8]) -> bool {
        let Some((first, rest)) = read(ahead) else { return false };
        let second = read(rest);
        if self.fit(&first, &[]) == Fit::Expected {
            return second.map_or(rest.is_empty(), |(second, _)| self.fit(&second, &[first]) >= Fit::Possible);
        }
        let Some((second, rest)) = second else { return false };
        let on_time = |a: &Record, b: &Record| is_near(clock_ms(a), clock_ms(b));
        let likely = match first {
            Record::Position { t_sec, .. } => LIKELY_SECONDS.contains(&t_sec),
            _ => self.fit(&first, &[]) == Fit::Possible,
        };
        likely && on_time(&first, &second) && read(rest).map_or(rest.is_empty(), |(third, _)| on_time(&second, &third))
    }

    /// How well the reading that begins here fits, taken together. To end with the file is as good as it gets.
    fn support(&self, mut ahead: &[u8]) -> usize {
        let (mut reading, mut support) = (Vec::with_capacity(DEPTH), 0);
        while reading.len() < DEPTH
            && let Some((record, rest)) = read(ahead)
        {
            support += self.fit(&record, &reading) as usize;
            reading.push(record);
            ahead = rest;
        }
        support + if ahead.is_empty() { (DEPTH - reading.len()) * Fit::Expected as usize } else { 0 }
    }

    /// How a record fits, supposing that the records `before` it are sound too.
    fn fit(&self, record: &Record, before: &[Record]) -> Fit {
        let id = record.player_id();
        let supposed = before.iter().rfind(|earlier| earlier.player_id() == id).map(place);
        let known = supposed.or_else(|| self.places.get(&id).copied());
        let clock = before.last().map(clock_ms).or(self.clock_ms);
        let on_time = clock.is_some_and(|clock| is_near(clock, clock_ms(record)));
        let (expected, possible) = match *record {
            Record::Position { x, y, .. } => {
                let close = |[last_x, last_y]: [i32; 2]| x.abs_diff(last_x).max(y.abs_diff(last_y)) <= NEAR_TILES;
                let on_map = x.unsigned_abs().max(y.unsigned_abs()) <= MAP_EDGE;
                let in_place = known.is_some_and(|last| last.map_or(on_map, close));
                (on_time && in_place, on_map && (on_time || known.is_some()))
            }
            Record::SessionStart { name, .. } => {
                let in_turn = known.is_some() || id <= self.highest_id.saturating_add(1);
                let printable = !name.contains(char::is_control);
                (printable && !name.is_empty() && (on_time || in_turn), printable && (!name.is_empty() || in_turn))
            }
            Record::SessionEnd { .. } => {
                // An end may come before its start, and so be the first that is heard of a player.
                let in_turn = known.is_some() || id == self.highest_id.saturating_add(1);
                (in_turn && on_time, in_turn)
            }
        };
        match (expected, possible) {
            (true, _) => Fit::Expected,
            (false, true) => Fit::Possible,
            (false, false) => Fit::Strange,
        }
    }
}

/// Clusterio writes all of a long name, but its length modulo 256. Such a name is cut to what a record can hold.
fn overlong_start(ahead: &[u8]) -> Option<Step<'_>> {
    let (&[1, t0, t1, t2, t3, id0, id1, stated], text) = ahead.split_first_chunk::<START_HEAD>()? else { return None };
    let length = text.iter().take(LONGEST_NAME).position(|byte| is_type(*byte)).unwrap_or(text.len());
    let player_id = u16::from_be_bytes([id0, id1]);
    if !(256..LONGEST_NAME).contains(&length) || length as u8 != stated || player_id == 0 {
        return None;
    }
    let name = str::from_utf8(&text[..length]).ok()?;
    let name = &name[..name.floor_char_boundary(u8::MAX.into())];
    let record = Record::SessionStart { t_ms: u32::from_be_bytes([t0, t1, t2, t3]), player_id, name };
    Some(Step { record: Some(record), length: START_HEAD + length, skipped: length - name.len() })
}

/// Ids start at 1, which also rules out the zeros that a file system leaves after a crash.
fn read(bytes: &[u8]) -> Option<(Record<'_>, &[u8])> {
    bytes.first().filter(|byte| is_type(**byte))?;
    let mut input = Cursor::new(bytes);
    let record = Record::read(&mut input).ok().filter(|record| record.player_id() != 0)?;
    Some((record, input.rest()))
}

fn is_type(byte: u8) -> bool {
    byte <= 2
}

fn is_near(a_ms: u32, b_ms: u32) -> bool {
    a_ms.wrapping_sub(b_ms).min(b_ms.wrapping_sub(a_ms)) <= NEAR_MS
}

/// Unix milliseconds modulo 2³², which every record can give.
fn clock_ms(record: &Record) -> u32 {
    match *record {
        Record::Position { t_sec, .. } => t_sec.wrapping_mul(1000),
        Record::SessionStart { t_ms, .. } | Record::SessionEnd { t_ms, .. } => t_ms,
    }
}

fn place(record: &Record) -> Option<[i32; 2]> {
    match *record {
        Record::Position { x, y, .. } => Some([x, y]),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::positions::encode;

    const T_SEC: u32 = 1_768_478_400;

    fn salvage(mut file: &[u8]) -> (Vec<Record<'_>>, usize) {
        let (mut salvager, mut records, mut skipped) = (Salvager::default(), Vec::new(), 0);
        while let Some(step) = salvager.step(file) {
            records.extend(step.record);
            skipped += step.skipped;
            file = &file[step.length..];
        }
        (records, skipped)
    }

    fn start(t_sec: u32, player_id: u16, name: &str) -> Record<'_> {
        Record::SessionStart { t_ms: t_sec.wrapping_mul(1000), player_id, name }
    }

    fn end(t_sec: u32, player_id: u16) -> Record<'static> {
        Record::SessionEnd { t_ms: t_sec.wrapping_mul(1000), player_id }
    }

    fn walk(t_sec: u32, player_id: u16, steps: u32) -> Vec<Record<'static>> {
        let x = |step| 500 * (i32::from(player_id) - 1) + 2 * step as i32;
        let at = |step| Record::Position { t_sec: t_sec + step / 4, sec: 100 + step / 4, x: x(step), y: -3, player_id };
        (0..steps).map(at).collect()
    }

    fn play(t_sec: u32) -> Vec<Record<'static>> {
        let starts = vec![start(t_sec, 1, "alice"), start(t_sec, 2, "bo")];
        [starts, walk(t_sec, 1, 6), walk(t_sec + 1, 2, 6), vec![end(t_sec + 3, 1), end(t_sec + 3, 2)]].concat()
    }

    #[test]
    fn a_record_that_is_torn_anywhere_costs_only_itself() {
        let before = play(T_SEC);
        for pause in [5, 600, 86_400, 10_000_000] {
            let later = T_SEC + pause;
            let opening_with_an_end = [vec![end(later, 1)], play(later)].concat();
            let going_on = [walk(T_SEC + 4, 1, 9), play(later)].concat();
            for after in [vec![], play(later), opening_with_an_end, going_on] {
                for torn in 2..before.len() {
                    let record = encode([before[torn]]);
                    for stump in 1..record.len() {
                        let sound = &before[..torn];
                        let file = [encode(sound.to_vec()), record[..stump].to_vec(), encode(after.clone())].concat();
                        let expected = ([sound, &after].concat(), stump);
                        assert_eq!(salvage(&file), expected, "{stump} bytes of record {torn}, {pause} s");
                    }
                }
            }
        }
    }

    #[test]
    fn an_overlong_name_is_cut_and_its_player_kept() {
        for name in ["m".repeat(256), "m".repeat(300), "玩".repeat(300)] {
            let head = [&encode([start(T_SEC, 3, "")])[..7], &[name.len() as u8]].concat();
            let file = [encode(play(T_SEC)), head, name.clone().into_bytes(), encode(walk(T_SEC, 3, 2))].concat();
            let expected = [play(T_SEC), vec![start(T_SEC, 3, &name[..255])], walk(T_SEC, 3, 2)].concat();
            assert_eq!(salvage(&file), (expected, name.len() - 255));
        }
    }

    #[test]
    fn a_run_of_zeros_is_skipped() {
        for zeros in (1..40).chain([4096]) {
            let file = [encode(play(T_SEC)), vec![0; zeros], encode(play(T_SEC + 60))].concat();
            assert_eq!(salvage(&file), ([play(T_SEC), play(T_SEC + 60)].concat(), zeros));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn noise_gives_no_records(noise in prop::collection::vec(any::<u8>(), 1..3000)) {
            let file = [encode(play(T_SEC)), noise.clone(), encode(play(T_SEC + 60))].concat();
            prop_assert_eq!(salvage(&file), ([play(T_SEC), play(T_SEC + 60)].concat(), noise.len()));
        }

        #[test]
        fn a_sound_file_is_read_whole_however_wildly_its_players_move(
            moves in prop::collection::vec((0..100_000_u32, any::<u32>(), -1_000_000..=1_000_000, -999..999, 1..3_u16), 1..60),
        ) {
            let mut records = play(T_SEC);
            records.extend(moves.into_iter().map(|(late, sec, x, y, player_id)| {
                Record::Position { t_sec: T_SEC + late, sec, x, y, player_id }
            }));
            let file = encode(records.clone());
            prop_assert_eq!(salvage(&file), (records, 0));
        }
    }
}
