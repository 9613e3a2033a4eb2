//! Tells a file that is not sorted by time from one whose clock merely jitters or is set back now and then. The
//! server keeps a track's times from falling, so it would store such a file with the wrong ones.

use std::collections::HashMap;

use spoor_model::{InstanceId, PlayerId};

use super::candidate::{Candidate, Facts};

/// This many falls in a row are not jitter, if together they go back further than `JITTER_MS`.
const RUN: u64 = 8;
const JITTER_MS: i64 = 2000;
/// A track that mostly falls needs to go back only this far.
const SHORT_FALL_MS: i64 = 500;
/// A longer fall is a clock that was set back, unless such falls are common.
const STEP_MS: i64 = 10_000;

/// Two rows of one track that are the wrong way round.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[error("line {line} is earlier than line {above}; sort by time, oldest first")]
pub struct Unsorted {
    line: u64,
    above: u64,
}

/// Falls with no rise between them.
struct Run {
    first: Unsorted,
    from_ms: i64,
    falls: u64,
}

#[derive(Default)]
struct Track {
    line: u64,
    time_ms: i64,
    first_ms: i64,
    rises: u64,
    falls: u64,
    long_falls: u64,
    first_fall: Option<Unsorted>,
    run: Option<Run>,
}

/// The wall times that a file has given so far.
#[derive(Default)]
pub struct SortCheck {
    /// By instance, player, and whether it is their camera's.
    tracks: HashMap<(Option<InstanceId>, PlayerId, bool), Track>,
    /// Where a track first kept running backwards.
    reversed: Option<Unsorted>,
}

impl SortCheck {
    /// Takes the next row.
    pub fn add(&mut self, entry: &Candidate) {
        let Ok(facts @ Facts { player: Some(player), time_ms: Some(time_ms), .. }) = &entry.facts else { return };
        if facts.is_position() {
            let track = self.tracks.entry((facts.instance.clone(), player.clone(), facts.camera));
            let track = track.or_insert(Track { time_ms: *time_ms, first_ms: *time_ms, ..Track::default() });
            self.reversed = self.reversed.or(track.step(entry.line, *time_ms).err());
        }
    }

    /// Fails also for what only the whole file shows: short tracks that run backwards, and shuffled ones.
    pub fn finish(self) -> Result<(), Unsorted> {
        let tracks = || self.tracks.values();
        let only_falls = tracks().all(|it| it.rises == 0) && tracks().map(|it| it.falls).sum::<u64>() >= 2;
        let is_unsorted = |track: &&Track| {
            let mostly_falls = only_falls || (track.falls >= 2 && track.falls > 2 * track.rises);
            let is_shuffled = track.long_falls >= RUN && 4 * track.long_falls >= track.falls + track.rises;
            is_shuffled || (mostly_falls && track.first_ms - track.time_ms >= SHORT_FALL_MS)
        };
        self.reversed.or(tracks().filter(is_unsorted).filter_map(|track| track.first_fall).min()).map_or(Ok(()), Err)
    }
}

impl Track {
    fn step(&mut self, line: u64, time_ms: i64) -> Result<(), Unsorted> {
        let (pair, before_ms) = (Unsorted { line, above: self.line }, self.time_ms);
        (self.line, self.time_ms) = (line, time_ms);
        if time_ms > before_ms {
            self.rises += 1;
            self.run = None;
        } else if time_ms < before_ms {
            self.falls += 1;
            self.long_falls += u64::from(before_ms - time_ms > STEP_MS);
            self.first_fall.get_or_insert(pair);
            let run = self.run.get_or_insert(Run { first: pair, from_ms: before_ms, falls: 0 });
            run.falls += 1;
            if run.falls >= RUN && run.from_ms - time_ms > JITTER_MS {
                return Err(run.first);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use spoor_events::Validator;

    use super::*;

    fn judge(rows: impl IntoIterator<Item = (i64, i64)>) -> Result<(), Unsorted> {
        let mut sorting = SortCheck::default();
        for (line, (player, time_ms)) in (1..).zip(rows) {
            let time_ms = 1_000_000_000_000 + time_ms;
            let json = format!(r#"{{"playerId":"p{player}","surface":"n","x":0,"y":0,"timeMs":{time_ms}}}"#);
            sorting.add(&Candidate::new(line, json, &mut Validator::new(1 << 40)));
        }
        sorting.finish()
    }

    #[test]
    fn times_that_keep_running_backwards_are_refused() {
        let at = |line, above| Err(Unsorted { line, above });
        assert_eq!(judge((0..100).rev().map(|n| (n % 2, n * 250))), at(3, 1));
        assert_eq!(judge([(0, 3000), (0, 2000), (0, 1000)]), at(2, 1));
        assert_eq!(judge([(0, 2000), (1, 2000), (0, 1000), (1, 1000)]), at(3, 1));
        assert_eq!(judge((0..100).chain((100..120).rev()).map(|n| (0, n * 1000))), at(102, 101));
        assert_eq!(judge((0..100).map(|n| (0, n * 37 % 100 * 1000))), at(4, 3));
    }

    #[test]
    fn jitter_a_clock_step_and_one_track_after_another_are_not() {
        assert_eq!(judge((0..100).map(|n| (0, n * 250 + n % 2 * 600))), Ok(()));
        assert_eq!(judge((0..100).map(|n| (0, n * 250 + if n < 50 { 3_600_000 } else { 0 }))), Ok(()));
        assert_eq!(judge((0..100).map(|n| (n / 5, (100 - n / 5) * 60_000 + n))), Ok(()));
    }
}
