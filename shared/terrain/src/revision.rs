//! Edits one region's history. It goes through the reels that the edit reaches, oldest first, and holds one at a time.

use std::{collections::BTreeMap, io};

use spoor_model::{Window, wire::DecodeError};

use crate::{
    Facts, Head, Input, Wanted,
    region::{self, HEAD, Reel, STRIPS, Strip, each},
    splice::{Bench, Splice},
    strip::{self, TRACKS},
    track::{FIRST, Track},
};

/// About what a change adds to a tail.
const CHANGE_BYTES: usize = 8;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// A reel ends at this [weight](Track::weights), which bounds the work of a read. Each new one costs whole pictures.
    pub reel_weight: usize,
    /// A tail of this size joins the last reel.
    pub tail_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { reel_weight: 700_000, tail_bytes: 32 << 10 }
    }
}

#[derive(Debug, Clone)]
pub enum Edit {
    /// In the order of their acceptance.
    Add(Vec<Input>),
    /// Removes the events in these windows, from a region of chunks.
    Erase(Vec<Window>),
    /// Makes a first state of all that is before this time. Every level takes this edit by itself.
    Fold(i64),
}

/// A part of the region with its new bytes, or with none if it is gone.
pub type Part = (u32, Vec<u8>);

#[derive(Debug, thiserror::Error)]
pub enum RevisionError {
    #[error(transparent)]
    Unreadable(#[from] DecodeError),
    #[error(transparent)]
    Encoding(#[from] io::Error),
}

/// What a revision has come to.
pub struct Revised {
    /// The new head, if anything has changed.
    pub head: Option<(Part, Facts)>,
    /// What has to be added three levels up. It must be there before this region is revised again.
    pub above: Vec<Input>,
    /// The earliest time at which adding or erasing has changed the picture.
    pub differs_ms: Option<i64>,
    /// Chunks that did not inflate, although they did when they were accepted.
    pub damaged: u64,
}

pub struct Revision {
    head: Head,
    limits: Limits,
    first_until_ms: i64,
    /// By strip and slot.
    splices: BTreeMap<(usize, usize), Splice>,
    bench: Bench,
    fold_ms: Option<i64>,
    /// For a fold: the time of each cell's last event in the reels that have gone.
    last_seen: BTreeMap<(usize, usize), i64>,
    /// The reels before this are done.
    next: usize,
    has_changed: bool,
}

impl Revision {
    /// No first state in the sheet is of an event after `first_until_ms`.
    pub fn new(head: Head, edit: Edit, first_until_ms: Option<i64>, limits: Limits) -> Self {
        let (level, mut splices, mut bench, mut fold_ms) = (head.id.level - 2, BTreeMap::new(), Bench::default(), None);
        match edit {
            Edit::Add(mut inputs) => {
                inputs.sort_by_key(|input| input.time_ms);
                for input in inputs {
                    let Input { x, y, .. } = input;
                    let cell = (region::strip_of(x >> 3, y >> 3), ((y & 7) * 8 + (x & 7)) as usize);
                    splices.entry(cell).or_insert_with(|| Splice::new(level, (x, y))).inputs.push_back(input);
                }
            }
            Edit::Erase(windows) => {
                let cells = (0..STRIPS).flat_map(|strip| (0..TRACKS).map(move |slot| (strip, slot)));
                splices.extend(cells.map(|(strip, slot)| ((strip, slot), Splice::new(level, head.place(strip, slot)))));
                bench.erased = windows;
            }
            Edit::Fold(before_ms) => fold_ms = Some(before_ms),
        }
        let first_until_ms = first_until_ms.filter(|_| level == 0).unwrap_or(i64::MIN);
        let last_seen = BTreeMap::new();
        Self { head, limits, first_until_ms, splices, bench, fold_ms, last_seen, next: 0, has_changed: false }
    }

    /// What the next [step](Self::step) needs, unless the edit is done.
    pub fn wanted(&self) -> Option<Wanted> {
        let inputs = || self.splices.values().filter_map(|splice| splice.inputs.front());
        let input_ms = inputs().map(|input| input.time_ms).min();
        let edited = || input_ms.map(Window::at).into_iter().chain(self.bench.erased.iter().copied());
        let is_carried = self.splices.values().any(Splice::is_apart);
        let meets_first = self.next == 0 && edited().any(|window| window.from_ms <= self.first_until_ms);
        let reel = (self.next..self.head.reels.len()).find(|reel| {
            let span = self.head.span(*reel);
            is_carried || meets_first || self.fold_ms.is_some() || edited().any(|window| window.overlaps(span))
        })?;

        let added = self.splices.values().map(|splice| splice.inputs.len() * CHANGE_BYTES);
        let tail_bytes: usize = self.head.tail_strips.iter().map(Vec::len).chain(added).sum();
        let fits_tail = !is_carried
            && !meets_first
            && self.head.is_last(reel)
            && input_ms >= Some(self.head.tail.from_ms)
            && tail_bytes <= self.limits.tail_bytes;
        let touched = self.splices.keys().fold(0, |strips, (strip, _)| strips | 1 << strip);
        Some(Wanted { is_for_tail: fits_tail, ..self.head.want(reel, if fits_tail { touched } else { u16::MAX }) })
    }

    /// Edits one reel, given what was wanted of it.
    pub fn step(&mut self, wanted: &Wanted, read: &[u8]) -> Result<Vec<Part>, RevisionError> {
        let (reel, stored) = (wanted.reel, self.head.strips(wanted, read)?);
        let mut tracks = vec![Vec::new(); STRIPS];
        for nth in each(wanted.strips) {
            tracks[nth] = self.head.tracks(reel, nth, stored[nth])?;
        }
        self.next = reel + 1;
        let changed = match self.fold_ms {
            Some(before_ms) => self.fold(reel, &mut tracks, before_ms),
            None => self.splice(wanted, &mut tracks),
        };
        if changed == 0 {
            return Ok(Vec::new());
        }
        self.has_changed = true;
        for nth in each(changed).filter(|_| self.head.reels.len() == reel + 1) {
            let cells = tracks[nth].iter().rev();
            self.head.charted[nth] = cells.fold(0, |bits, track| bits << 1 | u64::from(!track.is_empty()));
        }
        if wanted.is_for_tail {
            self.write_tail(tracks, changed)?;
            return Ok(Vec::new());
        }
        Ok(self.write_reel(reel, tracks, stored, changed)?)
    }

    pub fn finish(self) -> Revised {
        let head = self.has_changed.then(|| {
            let facts = self.head.facts();
            ((HEAD, if facts.cells > 0 { self.head.encode() } else { Vec::new() }), facts)
        });
        let Bench { above, differs_ms, damaged, .. } = self.bench;
        Revised { head, above, differs_ms, damaged }
    }

    /// Returns a bit for each strip that has changed.
    fn splice(&mut self, wanted: &Wanted, tracks: &mut [Vec<Track>]) -> u16 {
        let (end_ms, mut changed) = (self.head.span(wanted.reel).to_ms.saturating_add(1), 0);
        for (&(strip, slot), splice) in &mut self.splices {
            let track = &mut tracks[strip][slot];
            let mut edited = splice.edit(track, end_ms, &mut self.bench);
            edited.thin(if wanted.is_for_tail { self.head.tail.from_ms } else { i64::MIN });
            changed |= u16::from(edited != *track) << strip;
            *track = edited;
        }
        changed
    }

    /// Empties a reel that ends before the time, and gives the first state to the one that reaches it.
    fn fold(&mut self, reel: usize, tracks: &mut [Vec<Track>], before_ms: i64) -> u16 {
        let (level, is_reached) = (self.head.id.level, self.head.span(reel).to_ms >= before_ms);
        for (strip, tracks) in tracks.iter_mut().enumerate() {
            for (slot, track) in tracks.iter_mut().enumerate() {
                let mut later = track.cut_off(before_ms, region::ink(level));
                let last_ms = self.last_seen.entry((strip, slot)).or_default();
                *last_ms = track.seen().to_ms.max(*last_ms);
                *track = Track::default();
                match later.key.take().filter(|_| is_reached) {
                    Some(first) if level < 3 => {
                        track.push(FIRST + *last_ms, first.as_slice());
                        track.push(*last_ms, &[]);
                    }
                    Some(first) => track.push(FIRST, first.as_slice()),
                    None => {}
                }
                track.append(&later);
            }
        }
        self.fold_ms.take_if(|_| is_reached);
        u16::MAX
    }

    fn write_tail(&mut self, mut tracks: Vec<Vec<Track>>, changed: u16) -> io::Result<()> {
        let Head { tail, tail_strips, .. } = &mut self.head;
        for nth in each(changed) {
            let latest = Vec::from_iter(tracks[nth].iter_mut().map(|track| track.split_off(tail.from_ms)));
            tail_strips[nth] = strip::encode(&latest, strip::QUICK)?;
            tail.strips[nth] = Strip::of(&latest, &tail_strips[nth]);
            tail.seen = latest.iter().map(Track::seen).fold(tail.seen, Window::union);
        }
        Ok(())
    }

    /// Replaces a reel by none if it has no entries left, and by several if it has too many.
    fn write_reel(
        &mut self,
        reel: usize,
        mut tracks: Vec<Vec<Track>>,
        stored: [&[u8]; STRIPS],
        changed: u16,
    ) -> io::Result<Vec<Part>> {
        let (is_last, ink) = (self.head.is_last(reel), region::ink(self.head.id.level));
        let (cuts, old) = (self.cuts(&tracks, is_last), self.head.reels.remove(reel));
        let (mut reels, mut parts) = (Vec::new(), vec![(old.part, Vec::new())]);
        let is_spent = tracks.iter().flatten().all(|track| track.ends.is_empty()) && !self.head.reels.is_empty();
        let starts = [old.from_ms].into_iter().chain(cuts.iter().copied()).filter(|_| !is_spent);
        for (piece, from_ms) in starts.enumerate() {
            let (mut new, mut bytes) = (Reel::empty(self.head.tail.part, from_ms), Vec::new());
            self.head.tail.part += 1;
            for (nth, tracks) in tracks.iter_mut().enumerate() {
                let cut = |cut_ms: &i64| Vec::from_iter(tracks.iter_mut().map(|track| track.cut_off(*cut_ms, ink)));
                let later = cuts.get(piece).map(cut);
                let has_tail = is_last && !self.head.tail_strips[nth].is_empty();
                let is_same = cuts.is_empty() && !has_tail && changed >> nth & 1 == 0;
                let effort = if is_last && later.is_some() { strip::THOROUGH } else { strip::QUICK };
                let strip = if is_same { stored[nth].to_vec() } else { strip::encode(tracks, effort)? };
                new.strips[nth] = Strip::of(tracks, &strip);
                new.seen = tracks.iter().map(Track::seen).fold(new.seen, Window::union);
                bytes.extend(strip);
                *tracks = later.unwrap_or_default();
            }
            parts.push((new.part, bytes));
            reels.push(new);
        }
        if is_last {
            let ends = reels.iter().map(|reel| reel.seen.to_ms.saturating_add(1));
            self.head.tail = Reel::empty(self.head.tail.part, ends.fold(old.from_ms.max(0), i64::max));
            self.head.tail_strips = Default::default();
        }
        self.next = reel + reels.len();
        self.head.reels.splice(reel..reel, reels);
        self.head.reels[0].from_ms = i64::MIN;
        Ok(parts)
    }

    /// The times at which to begin further reels. One in the past may grow by half and is then cut evenly, so that late
    /// chunks do not each begin a reel.
    fn cuts(&self, tracks: &[Vec<Track>], is_last: bool) -> Vec<i64> {
        // Above the chunks, most of a region's changes lie in one strip, and its whole pictures are small beside them.
        let limit = self.limits.reel_weight / if self.head.id.level < 3 { 1 } else { 2 };
        let weights = || tracks.iter().flatten().flat_map(Track::weights);
        let total: usize = weights().map(|(_, weight)| weight).sum();
        if total <= if is_last { limit } else { limit + limit / 2 } {
            return Vec::new();
        }
        let share = if is_last { limit } else { total.div_ceil(total.div_ceil(limit)) };
        let (mut weights, mut cuts, mut filled) = (Vec::from_iter(weights()), Vec::new(), 0);
        weights.sort_unstable();
        for moment in weights.chunk_by(|a, b| a.0 == b.0) {
            if filled >= share {
                cuts.push(moment[0].0);
                filled = 0;
            }
            filled += moment.iter().map(|(_, weight)| weight).sum::<usize>();
        }
        cuts
    }
}
