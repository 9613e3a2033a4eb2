//! When players first played.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::try_join_all;
use spoor_model::PlayerId;
use spoor_runtime::Problem;

use super::{
    debut::{Debut, hash},
    objects::CONCURRENT_READS,
    source::Source,
    view::View,
};

impl View {
    /// Moves each time back to that player's first position in the view, if that is earlier.
    pub async fn move_back_to_first_play(&self, firsts: &mut BTreeMap<PlayerId, i64>) -> Result<(), Problem> {
        let shown = firsts.iter_mut().filter(|(player, _)| self.shown.privacy.shows_name(player.as_str()));
        let mut open = Vec::from_iter(shown.map(|(player, first_ms)| (hash(player), first_ms)));
        let mut sources = Vec::from_iter(self.sources());
        sources.sort_by_key(|source| source.first_ms());
        for group in sources.chunks(CONCURRENT_READS) {
            open.retain(|(_, first_ms)| **first_ms > group[0].first_ms());
            let Some(latest_ms) = open.iter().map(|(_, first_ms)| **first_ms).max() else { break };
            let earlier = group.iter().filter(|source| source.first_ms() < latest_ms);
            for debuts in try_join_all(Vec::from_iter(earlier.map(|source| self.debuts(source)))).await? {
                for (player, first_ms) in &mut open {
                    let from_theirs = &debuts[debuts.partition_point(|debut| debut.player < *player)..];
                    let theirs = from_theirs.iter().take_while(|debut| debut.player == *player);
                    let counted =
                        theirs.filter(|debut| debut.backfill.is_none_or(|it| !self.withdrawn().contains(&it)));
                    **first_ms = counted.map(|debut| debut.time_ms).fold(**first_ms, i64::min);
                }
            }
        }
        Ok(())
    }

    /// In order.
    async fn debuts(&self, source: &Source) -> Result<Arc<[Debut]>, Problem> {
        let (cache, is_stored) = (&self.objects.cache, source.in_memory.is_none() && source.excerpt.is_none());
        if let Some(known) = cache.debuts(&source.segment).filter(|_| is_stored) {
            return Ok(known);
        }
        let index = self.objects.index(source).await?;
        let mut debuts = Vec::from_iter(index.entries().map(|entry| Debut {
            player: hash(&entry.session.player),
            backfill: entry.session.backfill,
            time_ms: entry.window.from_ms,
        }));
        debuts.sort_unstable();
        debuts.dedup_by_key(|debut| (debut.player, debut.backfill));
        let debuts = Arc::<[Debut]>::from(debuts);
        if is_stored && !self.objects.lacks.is_left_out(&source.segment) {
            cache.keep_debuts(&source.segment, debuts.clone());
        }
        Ok(debuts)
    }
}
