//! A dataset's records as one audience may see them. Only their envelopes are looked at, whatever the dataset.

use spoor_api::coverage::Coverage;
use spoor_bus::{Detail, TailQuestion};
use spoor_datasets::{DatasetId, DatasetRecord, Fields, Records};
use spoor_model::Window;
use spoor_paths::Filter;
use spoor_privacy::Erasure;
use spoor_runtime::Problem;

use super::{
    catalogs, erased::pending, history::Reader, lacks::Lacks, objects::ObjectReader, privacy::PrivacyFilter,
    problems::bad_tail,
};
use crate::limits::Turn;

impl Reader {
    /// The earliest `limit` records that pass a filter, as the events that were posted, and what the answer lacks.
    pub async fn records(
        &self,
        dataset: DatasetId,
        filter: Filter,
        limit: usize,
        mut turn: Turn<'_>,
    ) -> Result<(Vec<Fields>, Coverage), Problem> {
        let (history, question) = (&self.history, TailQuestion { filter, detail: Detail::Records(dataset) });
        let objects = ObjectReader { cache: history.segments.clone(), lacks: Lacks::default() };
        let partitions =
            catalogs::readable(&history.bus, history.catalogs_for(&question.filter), &question, &objects.lacks).await?;
        let mut page = Page { privacy: self.privacy()?, filter: &question.filter, limit, events: Vec::new() };
        let directives = page.privacy.directives.clone();

        let mut segments = Vec::new();
        for (catalog, tail) in &partitions {
            let erasures = pending(&directives, catalog, history.bus.partition_count());
            for object in tail.iter().flat_map(|tail| &tail.objects) {
                page.add(Records::decode(&object.bytes).map_err(bad_tail)?, u64::MAX, &erasures)?;
            }
            let listed = catalog.segments_of(Some(dataset), page.filter);
            segments
                .extend(listed.filter(|it| page.filter.window.overlaps(it.window)).map(|it| (it, erasures.clone())));
        }
        turn.afford_segments(segments.len() as u64).await?;
        segments.sort_by_key(|(segment, _)| segment.window.from_ms);
        for (segment, erasures) in segments {
            if page.is_full_before(segment.window.from_ms) {
                break;
            }
            match objects.cache.store.read_records(segment).await {
                Ok(records) => page.add(records, segment.rank(), &erasures)?,
                Err(error) => objects.pass_over(error)?.all_of(segment),
            }
        }
        let coverage = objects.lacks.told_to(page.privacy.audience.is_admin());
        Ok((page.events.into_iter().map(|(_, event)| event).collect(), coverage))
    }
}

/// The earliest events so far, with their times.
struct Page<'a> {
    privacy: PrivacyFilter,
    filter: &'a Filter,
    limit: usize,
    events: Vec<(i64, Fields)>,
}

impl Page<'_> {
    /// Each of the `erasures` comes with the latest rank of segment that it covers.
    fn add(&mut self, mut object: Records, rank: u64, erasures: &[(&Erasure, u64)]) -> Result<(), Problem> {
        let covering =
            erasures.iter().filter(|(it, last)| rank <= *last && it.has_place(&object.instance, &object.surface));
        let (erasures, mut shows) = (Vec::from_iter(covering.map(|(erasure, _)| *erasure)), self.privacy.shows());
        let mut shown: Vec<_> = (std::mem::take(&mut object.records).into_iter())
            .filter(|record| self.filter.window.overlaps(Window::at(record.time_ms)))
            .filter(|record| self.filter.player.is_none() || record.player == self.filter.player)
            .filter_map(|record| erasures.iter().copied().try_fold(record, DatasetRecord::without))
            .filter_map(|record| record.without_players(|player| !shows(player)))
            .collect();
        shown.sort_by_key(|record| record.time_ms);
        for record in shown.iter().take(self.limit) {
            self.events.push((record.time_ms, object.event(record).map_err(Problem::unavailable)?));
        }
        self.events.sort_by_key(|(time_ms, _)| *time_ms);
        self.events.truncate(self.limit);
        Ok(())
    }

    fn is_full_before(&self, time_ms: i64) -> bool {
        self.events.get(self.limit - 1).is_some_and(|(last_ms, _)| *last_ms < time_ms)
    }
}
