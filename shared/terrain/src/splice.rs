//! Edits one cell's history, a track at a time, and says what follows from that three levels up.

use std::collections::{BTreeMap, VecDeque};

use spoor_model::Window;

use crate::{
    Chunk, Inflater, Layer, LayerError, TileId,
    cell::{self, BLANK, BLOCKED, Cell, MASKLESS, SIDE, Thumbnail},
    track::{FIRST, Track},
};

/// What is to be put into the history of one cell.
#[derive(Debug, Clone)]
pub struct Input {
    pub(crate) x: i32,
    pub(crate) y: i32,
    pub(crate) level: u8,
    pub(crate) time_ms: i64,
    pub(crate) what: What,
}

#[derive(Debug, Clone)]
pub(crate) enum What {
    Sent(Chunk),
    Stored(Box<Cell>),
    /// From now on, one of the 64 cells below looks like this. With `None`, it is again as the history has it.
    Below(usize, Option<Thumbnail>),
}

impl From<Chunk> for Input {
    fn from(chunk: Chunk) -> Self {
        Self { x: chunk.x, y: chunk.y, level: 0, time_ms: chunk.time_ms, what: What::Sent(chunk) }
    }
}

impl Input {
    /// The region whose history it belongs in.
    pub fn region(&self) -> TileId {
        TileId { level: self.level, x: self.x >> 3, y: self.y >> 3 }.region()
    }
}

/// What the splices of one region share.
#[derive(Default)]
pub struct Bench {
    /// The events in these are removed.
    pub erased: Vec<Window>,
    /// For the regions three levels up.
    pub above: Vec<Input>,
    /// The earliest time at which a cell is no longer as it was.
    pub differs_ms: Option<i64>,
    pub damaged: u64,
    inflater: Inflater,
}

/// Walks along a cell's old history and its new one, which part at an edit and meet again at the next old event.
pub struct Splice {
    x: i32,
    y: i32,
    level: u8,
    /// By time, and then by acceptance.
    pub inputs: VecDeque<Input>,
    /// The new history's cell, while the two are apart.
    apart: Option<Box<Cell>>,
    below: BTreeMap<usize, Thumbnail>,
    /// What the level above was last told.
    told: Option<Thumbnail>,
    /// The time of the event whose first state has been removed.
    first_ms: Option<i64>,
}

impl Splice {
    pub fn new(level: u8, (x, y): (i32, i32)) -> Self {
        Self { x, y, level, inputs: VecDeque::new(), apart: None, below: BTreeMap::new(), told: None, first_ms: None }
    }

    /// Whether the next reel has to be edited too, since it begins with another picture.
    pub fn is_apart(&self) -> bool {
        self.apart.is_some()
    }

    /// The new form of a track, whose reel ends just before `end_ms`.
    pub fn edit(&mut self, track: &Track, end_ms: i64, bench: &mut Bench) -> Track {
        let ink = crate::region::ink(self.level);
        let key = self.apart.as_ref().map_or_else(|| track.key.clone(), |new| (**new != BLANK).then(|| new.clone()));
        let (mut edited, mut old, mut entries) = (Track { key, ..Track::default() }, track.start(), track.entries());
        let (mut entry, earliest_ms) = (entries.next(), self.inputs.front().map_or(i64::MAX, |input| input.time_ms));
        loop {
            let input_ms = self.inputs.front().map(|input| input.time_ms).filter(|time_ms| *time_ms < end_ms);
            let Some(time_ms) = entry.map(|(time_ms, _)| time_ms).into_iter().chain(input_ms).min() else { break };
            let change = entry.filter(|(entry_ms, _)| *entry_ms == time_ms).map(|(_, change)| change);
            entry = if change.is_some() { entries.next() } else { entry };
            let event_ms = if time_ms < 0 { time_ms - FIRST } else { time_ms };
            // A first state stands for earlier time only while nothing earlier is known.
            let is_removed = self.level == 0
                && (time_ms < 0 && earliest_ms < event_ms
                    || bench.erased.iter().any(|window| window.overlaps(Window::at(event_ms))));
            if let Some(change) = change.filter(|_| !is_removed && !self.is_apart() && input_ms != Some(time_ms)) {
                cell::apply(&mut old, change, ink);
                edited.push(time_ms, change);
                continue;
            }
            let before = self.apart.as_deref().copied().unwrap_or(old);
            cell::apply(&mut old, change.unwrap_or_default(), ink);
            let mut stored = change.filter(|_| !is_removed).map(|_| old);
            if time_ms < 0 && is_removed {
                self.first_ms = Some(event_ms);
            }
            // Retention has dropped the chunk that such an event has its obstacles from, so they are now its own.
            if let Some(cell) = stored.as_mut().filter(|_| self.first_ms == Some(time_ms))
                && cell.iter().any(|pixel| pixel & BLOCKED != 0)
            {
                cell[0] &= !MASKLESS;
            }
            let event = self.take_inputs(time_ms, stored, bench);
            let new = match &event {
                _ if self.level > 0 => self.overlaid(old),
                Some(event) if cell::is_maskless(event) => cell::masked(event, &before),
                Some(event) => *event,
                None => before,
            };
            if new != before || self.level == 0 && event.is_some() {
                edited.push(time_ms, &cell::difference(&before, &new, ink));
            }
            let differs = new != old;
            if differs {
                bench.differs_ms = Some(bench.differs_ms.map_or(time_ms, |known_ms| known_ms.min(time_ms)));
            }
            // Chance likenesses within an erased stretch do not count, or the level above would hear of each.
            let stays_apart = if self.level == 0 { self.is_apart() && event.is_none() } else { !self.below.is_empty() };
            self.apart = (differs || stays_apart).then(|| new.into());
            self.tell(time_ms, &old, bench);
        }
        edited
    }

    /// Takes those of one time. Of them and the stored event, the last colours count, and the last mask.
    fn take_inputs(&mut self, time_ms: i64, stored: Option<Cell>, bench: &mut Bench) -> Option<Cell> {
        let mut last = stored;
        while let Some(input) = self.inputs.pop_front_if(|input| input.time_ms == time_ms) {
            match input.what {
                What::Sent(chunk) => match inflated(&chunk, &mut bench.inflater) {
                    Ok(mut cell) => {
                        if chunk.blocked.is_none() {
                            match last.filter(|last| !cell::is_maskless(last)) {
                                Some(last) => cell = cell::masked(&cell, &last),
                                None => cell[0] |= MASKLESS,
                            }
                        }
                        last = Some(cell);
                    }
                    Err(_) => bench.damaged += 1,
                },
                What::Stored(cell) => last = Some(*cell),
                What::Below(slot, Some(thumbnail)) => _ = self.below.insert(slot, thumbnail),
                What::Below(slot, None) => _ = self.below.remove(&slot),
            }
        }
        last
    }

    fn overlaid(&self, mut cell: Cell) -> Cell {
        for (slot, thumbnail) in &self.below {
            for (row, pixels) in thumbnail.as_chunks::<4>().0.iter().enumerate() {
                cell[(slot / 8 * 4 + row) * SIDE + slot % 8 * 4..][..4].copy_from_slice(pixels);
            }
        }
        cell
    }

    fn tell(&mut self, time_ms: i64, old: &Cell, bench: &mut Bench) {
        let shown = self.apart.as_deref().map(cell::thumbnail);
        let shown = shown.filter(|shown| self.told.is_some() || *shown != cell::thumbnail(old));
        if shown != self.told && self.level + 3 <= crate::MAX_LEVEL {
            let what = What::Below(((self.y & 7) * 8 + (self.x & 7)) as usize, shown);
            let time_ms = if time_ms < 0 { FIRST } else { time_ms };
            bench.above.push(Input { x: self.x >> 3, y: self.y >> 3, level: self.level + 3, time_ms, what });
            self.told = shown;
        }
    }
}

fn inflated(chunk: &Chunk, inflater: &mut Inflater) -> Result<Cell, LayerError> {
    let mut blocked = [0; cell::PIXELS / 8];
    if let Some(deflated) = &chunk.blocked {
        blocked.copy_from_slice(inflater.inflate(Layer::Blocked, deflated)?);
    }
    let colors = inflater.inflate(Layer::Colors, &chunk.colors)?.as_chunks().0;
    Ok(std::array::from_fn(|at| cell::pixel(u16::from_le_bytes(colors[at]), blocked[at / 8] & 128 >> (at % 8) != 0)))
}
