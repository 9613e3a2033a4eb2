//! The decisions of one round: which chunks count, whose they are, and what goes. It has no I/O and no clock.

use std::collections::BTreeMap;

use spoor_bus::{ChunkBatch, ChunkRecord};
use spoor_model::{InstanceId, Window, WorldId};
use spoor_privacy::Directives;
use spoor_store::{
    Link,
    terrain::{Atlas, Sheet, SheetId},
};
use spoor_terrain::{Chunk, Worlds};

/// Every atlas holds them all. Past this many, those that were used longest ago are forgotten early.
const MAX_MARKS: usize = 2000;

/// Past this many, an instance loses the sheets that changed longest ago, as of worlds that were reset long since.
const MAX_SHEETS: usize = 1024;

/// Retention waits until a change is past the limit by a tenth of its age, or by this if that is less.
const MAX_SLACK_MS: i64 = 86_400_000;

/// What the owner of the partition's events knows of its instances' worlds.
#[derive(Debug, Clone, Default)]
pub struct Reported {
    /// It has read every heartbeat that was accepted before this.
    pub as_of_ms: i64,
    pub worlds: BTreeMap<InstanceId, Vec<(WorldId, i64)>>,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Tally {
    pub folded: u64,
    pub repeated: u64,
    pub erased: u64,
    pub over_limit: u64,
    pub damaged: u64,
}

/// What is to be done to one sheet, apart from retention.
#[derive(Debug, Default)]
pub struct Edits {
    pub erased: Vec<Window>,
    /// The sheet's [`Sheet::behind`], should those windows not be erased after all.
    pub behind: Option<u64>,
    /// In the order of their acceptance.
    pub chunks: Vec<Chunk>,
}

#[derive(Debug)]
pub struct Round<'a> {
    /// The next atlas, once the sheets with `edits` have been drawn again.
    pub atlas: Atlas,
    pub edits: BTreeMap<SheetId, Edits>,
    /// A sheet with a change before `fold_due_ms` has all that is before this made its first state.
    pub keep_from_ms: i64,
    pub fold_due_ms: i64,
    pub tally: Tally,
    directives: &'a Directives,
    reported: &'a Reported,
    worlds: BTreeMap<InstanceId, Worlds>,
}

impl<'a> Round<'a> {
    /// Drops the sheets that have been wholly erased, and those of worlds that ended before `keep_from_ms`. The
    /// directives must have been read after the stream, so that no sheet ever holds a chunk from after an erasure that it
    /// has yet to meet.
    pub fn after(
        before: &Atlas,
        link: Link,
        directives: &'a Directives,
        reported: &'a Reported,
        keep_from_ms: i64,
    ) -> Self {
        let atlas = Atlas { link, applied_directives: directives.count, ..before.clone() };
        let (edits, tally, worlds) = Default::default();
        let slack_ms = (reported.as_of_ms.saturating_sub(keep_from_ms) / 10).clamp(0, MAX_SLACK_MS);
        let fold_due_ms = keep_from_ms.saturating_sub(slack_ms);
        let mut round = Self { atlas, edits, keep_from_ms, fold_due_ms, tally, directives, reported, worlds };
        before.sheets.iter().for_each(|sheet| round.meet(&sheet.place.instance));
        let due_in = |sheet: &Sheet, worlds: &Worlds| before.due_in(sheet, worlds, &directives.erasures);
        round.atlas.sheets.retain(|sheet| {
            let worlds = &round.worlds[&sheet.place.instance];
            worlds.lifetime(sheet.place.world.as_ref()).to_ms >= keep_from_ms && due_in(sheet, worlds) != [Window::ALL]
        });
        round.name_sheets();
        for sheet in &mut round.atlas.sheets {
            let erased = due_in(sheet, &round.worlds[&sheet.place.instance]);
            let changed_ms = sheet.stored_past.as_ref().and_then(|past| past.changed_ms);
            if !erased.is_empty() || changed_ms.is_some_and(|changed_ms| changed_ms < fold_due_ms) {
                let behind = (!erased.is_empty()).then(|| before.applied_to(sheet));
                round.edits.insert(sheet.place.clone(), Edits { erased, behind, chunks: Vec::new() });
            }
            if sheet.behind.is_some() {
                *sheet = Sheet { behind: None, ..Sheet::clone(sheet) }.into();
            }
        }
        // Worlds that only the dropped sheets named are gone with them.
        round.worlds.clear();
        round
    }

    pub fn take(&mut self, batch: ChunkBatch) {
        let accepted_ms = batch.accepted_ms;
        self.atlas.born_ms.get_or_insert(accepted_ms);
        let mut repeated = 0;
        if let Some((producer, attempt)) = batch.attempt() {
            let known = self.atlas.marks.remove(producer);
            repeated = batch.repeated(attempt.novelty(known.as_ref())).len();
            self.atlas.marks.insert(producer.clone(), attempt.note(known));
        }
        self.tally.repeated += repeated as u64;
        batch.records.into_iter().skip(repeated).for_each(|record| self.place(record, accepted_ms));
    }

    /// Holds the atlas to its limits. Call it last.
    pub fn trim(&mut self) {
        let newest_ms = self.atlas.marks.values().map(|mark| mark.accepted_ms).max().unwrap_or_default();
        spoor_model::forget_old_marks(&mut self.atlas.marks, newest_ms, MAX_MARKS);

        for instance in self.worlds.keys() {
            let mut sheets = self.atlas.sheets_of(instance).to_vec();
            sheets.sort_by_key(|sheet| sheet.updated_ms);
            for oldest in sheets.iter().rev().skip(MAX_SHEETS) {
                self.atlas.sheets.retain(|sheet| sheet.place != oldest.place);
                self.tally.over_limit += oldest.chunks;
            }
        }
    }

    /// Gives the first world its sheets for good, so that an older one that is imported later does not take them.
    fn name_sheets(&mut self) {
        for sheet in self.atlas.sheets.clone().into_iter().filter(|sheet| sheet.place.world.is_none()) {
            let world = self.worlds[&sheet.place.instance].first_reported().cloned();
            let place = SheetId { world, ..sheet.place.clone() };
            if self.atlas.sheet(&place).is_none() {
                self.atlas.sheets.retain(|other| other.place != sheet.place);
                self.atlas.put(Sheet { place, ..Sheet::clone(&sheet) });
            }
        }
    }

    fn meet(&mut self, instance: &InstanceId) {
        if !self.worlds.contains_key(instance) {
            let reported = self.reported.worlds.get(instance).cloned().unwrap_or_default();
            self.worlds.insert(instance.clone(), self.atlas.worlds(instance, reported));
        }
    }

    fn place(&mut self, record: ChunkRecord, accepted_ms: i64) {
        let ChunkRecord { instance, world, surface, chunk, .. } = record;
        self.meet(&instance);
        let Some(worlds) = self.worlds.get_mut(&instance) else { return };
        world.iter().for_each(|world| worlds.include(world, Window::at(chunk.time_ms)));
        let world = world.or_else(|| worlds.at(chunk.time_ms).cloned());
        let place = self.atlas.home_of(SheetId { instance, surface, world }, worlds);
        let mut later = self.directives.erasures.iter().filter(|erasure| accepted_ms <= erasure.ordered_ms);
        if later.any(|erasure| place.is_erased_at(chunk.time_ms, worlds, erasure, &self.directives.erasures)) {
            self.tally.erased += 1;
        } else {
            self.edits.entry(place).or_default().chunks.push(chunk);
        }
    }
}

#[cfg(test)]
mod tests {
    use spoor_bus::Retry;
    use spoor_model::Partition;
    use spoor_privacy::{Directive, Erasure};
    use spoor_terrain::Bounds;

    use super::*;

    fn place(surface: &str, world: &str) -> SheetId {
        SheetId { instance: "7".parse().unwrap(), surface: surface.parse().unwrap(), world: world.parse().ok() }
    }

    fn atlas(places: impl IntoIterator<Item = SheetId>) -> Atlas {
        let mut atlas = Atlas::empty(Partition::of("7", 1));
        for (updated_ms, place) in (0..).zip(places) {
            let bounds = Bounds { left: 0, top: 0, right: 0, bottom: 0 };
            let (since_ms, packs, index_bytes, stored_past, behind) = Default::default();
            atlas.put(Sheet {
                place,
                since_ms,
                updated_ms,
                chunks: 1,
                bounds,
                packs,
                index_bytes,
                stored_past,
                behind,
            });
        }
        atlas
    }

    fn batch(surface: &str, time_ms: i64, sequence: Option<u64>) -> ChunkBatch {
        let SheetId { instance, surface, world } = place(surface, "");
        let chunk = Chunk { x: 0, y: 0, time_ms, colors: Vec::new(), blocked: None };
        let retry = sequence.map(|sequence| Retry { producer: "host".parse().unwrap(), sequence, fingerprint: None });
        ChunkBatch {
            accepted_ms: time_ms,
            retry,
            records: vec![ChunkRecord { index: 0, instance, world, surface, chunk }],
        }
    }

    fn reset_at(time_ms: i64) -> Reported {
        let worlds = vec![("old".parse().unwrap(), 0), ("new".parse().unwrap(), time_ms)];
        Reported { as_of_ms: 0, worlds: [("7".parse().unwrap(), worlds)].into() }
    }

    fn times(round: &Round<'_>) -> Vec<(SheetId, Vec<i64>)> {
        let times = |chunks: &Vec<Chunk>| chunks.iter().map(|chunk| chunk.time_ms).collect();
        round.edits.iter().map(|(place, edits)| (place.clone(), times(&edits.chunks))).collect()
    }

    #[test]
    fn a_chunk_goes_to_the_world_of_its_time_and_a_repeated_request_nowhere() {
        let (directives, reported) = (Directives::default(), reset_at(100));
        let mut round = Round::after(&atlas([]), Link::default(), &directives, &reported, 0);
        [(99, 1), (100, 2), (101, 1)]
            .into_iter()
            .for_each(|(time_ms, sequence)| round.take(batch("a", time_ms, Some(sequence))));
        assert_eq!(times(&round), [(place("a", "new"), vec![100]), (place("a", "old"), vec![99])]);
        assert_eq!(round.tally.repeated, 1);
    }

    #[test]
    fn an_erasure_takes_what_was_accepted_before_it_and_only_once() {
        let (mut directives, reported, SheetId { instance, surface, .. }) =
            (Directives::default(), Reported::default(), place("a", ""));
        let (instance, surface) = (Some(instance), Some(surface));
        directives.apply(Directive::Erase(Erasure {
            number: 1,
            ordered_ms: 50,
            player: None,
            instance,
            surface,
            window: Window::ALL,
        }));
        let before = atlas([place("a", ""), place("b", "")]);
        let mut round = Round::after(&before, Link::default(), &directives, &reported, 0);
        [("a", 50), ("a", 51), ("b", 50)]
            .into_iter()
            .for_each(|(surface, time_ms)| round.take(batch(surface, time_ms, None)));
        assert_eq!(round.atlas.sheets, before.sheets[1..]);
        assert_eq!(times(&round), [(place("a", ""), vec![51]), (place("b", ""), vec![50])]);

        let charted_again = Atlas { applied_directives: 1, ..before };
        assert_eq!(
            Round::after(&charted_again, Link::default(), &directives, &reported, 0).atlas.sheets,
            charted_again.sheets
        );
    }

    #[test]
    fn an_erased_window_is_cut_out_of_a_sheet_and_of_the_chunks_that_wait() {
        let (mut directives, reported, window) =
            (Directives::default(), Reported::default(), Window { from_ms: 1, to_ms: 20 });
        let instance = Some(place("b", "").instance);
        directives.apply(Directive::Erase(Erasure {
            number: 1,
            ordered_ms: 50,
            player: None,
            instance,
            surface: None,
            window,
        }));
        let before = atlas([place("a", ""), place("b", "")]);
        let mut round = Round::after(&before, Link::default(), &directives, &reported, 0);
        [20, 21].into_iter().for_each(|time_ms| round.take(batch("b", time_ms, None)));
        assert_eq!((&round.atlas.sheets, times(&round)), (&before.sheets, vec![(place("b", ""), vec![21])]));
        let Edits { erased, behind, .. } = &round.edits[&place("b", "")];
        assert_eq!((&erased[..], *behind), (&[Window::at(1)][..], Some(0)));
    }

    #[test]
    fn retention_takes_a_world_that_has_ended_and_never_the_one_that_runs() {
        let (before, directives, reported) =
            (atlas([place("a", "new"), place("a", "old")]), Directives::default(), reset_at(100));
        let kept =
            |keep_from_ms| Round::after(&before, Link::default(), &directives, &reported, keep_from_ms).atlas.sheets;
        assert_eq!([kept(99), kept(9999)], [&before.sheets[..], &before.sheets[..1]]);
    }

    #[test]
    fn a_sheet_without_a_world_is_given_the_first_that_is_reported() {
        let (before, directives) = (atlas([place("a", "")]), Directives::default());
        let named =
            |reported| Round::after(&before, Link::default(), &directives, &reported, 0).atlas.sheets[0].place.clone();
        assert_eq!([Reported::default(), reset_at(100)].map(named), [place("a", ""), place("a", "old")]);
    }

    #[test]
    fn an_instance_with_too_many_sheets_loses_the_stalest() {
        let before = atlas((0..=MAX_SHEETS).map(|nth| place(&nth.to_string(), "")));
        let (directives, reported) = (Directives::default(), Reported::default());
        let mut round = Round::after(&before, Link::default(), &directives, &reported, 0);
        round.take(batch("1", 5, None));
        round.trim();
        assert_eq!((round.atlas.sheets.len(), round.atlas.sheet(&place("0", ""))), (MAX_SHEETS, None));
    }
}
