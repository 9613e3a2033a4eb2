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
    reading::{CONCURRENT_READS, Listed, Reader},
};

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
    let mut names = Names { missing: wanted, ..Names::default() };
    if names.missing.is_empty() {
        return Ok(names);
    }
    let view = reader.view(filter.clone(), Detail::Outline).await?;
    let mut sources = Vec::from_iter(view.sources().iter().filter(|source| source.may_overlap(view.window())));
    sources.sort_by(|a, b| b.cmp_by_start(a));
    for (done, group) in sources.chunks(CONCURRENT_READS).enumerate() {
        if let Some(turn) = &mut turn {
            turn.afford_segments((done * CONCURRENT_READS + group.len()) as u64).await?;
        }
        for index in view.indexes(group).await? {
            let in_time = |listed: &Listed<'_>| view.window().overlaps(listed.entry.window);
            if index.entries().filter(in_time).try_for_each(|it| names.consider(&it.entry.session.player)).is_break() {
                return Ok(names);
            }
        }
    }
    let records = reader.records(actions::DATASET, filter).await?;
    records.find_players(turn, |player| names.consider(player)).await?;
    if !names.missing.is_empty() {
        names.coverage = view.coverage();
        names.coverage.absorb(records.coverage());
    }
    Ok(names)
}

impl Names {
    /// Breaks when no name is missing any more.
    fn consider(&mut self, player: &PlayerId) -> ControlFlow<()> {
        if !self.tried.contains(player) {
            self.tried.insert(player.clone());
            let with_spellings = self.missing.first().is_some_and(|hash| hash.is_of_one_spelling());
            let own = NameHash::all_of(player.as_str(), with_spellings).filter(|hash| self.missing.remove(hash));
            if own.count() > 0 {
                self.found.push(player.clone());
            }
        }
        if self.missing.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
