//! A directive knows a player only by a hash. This finds the name again in history, for as long as history has it.

use std::{collections::BTreeSet, ops::ControlFlow};

use foldhash::HashSet;
use spoor_api::coverage::Coverage;
use spoor_bus::Detail;
use spoor_datasets::actions;
use spoor_model::PlayerId;
use spoor_paths::Filter;
use spoor_privacy::NameHash;
use spoor_runtime::Problem;

use crate::{
    limits::Turn,
    reading::{CONCURRENT_READS, Reader},
};

/// How many names are looked up together.
const AT_ONCE: usize = 64;

/// The outcome of a search.
#[derive(Default)]
pub struct Names {
    /// Each in a spelling that is on record.
    pub found: Vec<PlayerId>,
    /// The hashes that belong to none of them.
    pub missing: BTreeSet<NameHash>,
    pub coverage: Coverage,
    /// A hash is slow to work out, so each player is tried once.
    tried: HashSet<PlayerId>,
}

/// Looks among those who have a session or an action within a filter. It reads only indexes, newest first, and stops
/// once it has every name. Work that is no request's has no `turn`, and then no limit.
pub async fn find(
    reader: &Reader,
    mut turn: Option<&mut Turn<'_>>,
    filter: Filter,
    wanted: BTreeSet<NameHash>,
) -> Result<Names, Problem> {
    let (all, mut names) = (Vec::from_iter(wanted.clone()), Names { missing: wanted, ..Names::default() });
    for some in all.chunks(AT_ONCE) {
        names.search(&reader.about(some.iter().copied()), turn.as_deref_mut(), &filter, some).await?;
    }
    // The index knows a hash of version 0.1 only if that was made from the name in lower case.
    let old = Vec::from_iter(names.missing.iter().copied().filter(|hash| hash.is_of_one_spelling()));
    names.search(reader, turn, &filter, &old).await?;
    if names.missing.is_empty() {
        names.coverage = Coverage::default();
    }
    Ok(names)
}

impl Names {
    /// Stops once none of `some` is missing.
    async fn search(
        &mut self,
        reader: &Reader,
        mut turn: Option<&mut Turn<'_>>,
        filter: &Filter,
        some: &[NameHash],
    ) -> Result<(), Problem> {
        if !some.iter().any(|hash| self.missing.contains(hash)) {
            return Ok(());
        }
        let view = reader.view(filter.clone(), Detail::Outline).await?;
        let mut sources = Vec::from_iter(view.sources().iter().filter(|source| source.may_overlap(view.window())));
        sources.sort_by(|a, b| a.needs_reading().cmp(&b.needs_reading()).then(b.cmp_by_start(a)));
        let mut read = 0;
        for group in sources.chunks(CONCURRENT_READS) {
            read += group.iter().filter(|source| source.needs_reading()).count() as u64;
            if let Some(turn) = &mut turn {
                turn.afford_segments(read).await?;
            }
            for index in view.indexes(group).await? {
                let mut in_time = index.entries().filter(|listed| view.window().overlaps(listed.entry.window));
                if in_time.try_for_each(|listed| self.consider(&listed.entry.session.player, some)).is_break() {
                    return Ok(());
                }
            }
        }
        let records = reader.records(actions::DATASET, filter.clone()).await?;
        records.find_players(turn, |player| self.consider(player, some)).await?;
        self.coverage.absorb(view.coverage());
        self.coverage.absorb(records.coverage());
        Ok(())
    }

    /// Breaks when none of `some` is missing any more.
    fn consider(&mut self, player: &PlayerId, some: &[NameHash]) -> ControlFlow<()> {
        if !self.tried.contains(player) {
            self.tried.insert(player.clone());
            let with_spellings = self.missing.first().is_some_and(|hash| hash.is_of_one_spelling());
            let own = NameHash::all_of(player.as_str(), with_spellings).filter(|hash| self.missing.remove(hash));
            if own.count() > 0 {
                self.found.push(player.clone());
                if !some.iter().any(|hash| self.missing.contains(hash)) {
                    return ControlFlow::Break(());
                }
            }
        }
        ControlFlow::Continue(())
    }
}
