//! What a view tells of backfills: which there are, and which of them count.

use std::collections::{BTreeMap, BTreeSet};

use spoor_api::backfills::{Backfill, BackfillState};
use spoor_model::{BackfillKey, InstanceId, InstanceLog, SentFile};

use super::{logs::ALL_IDS, view::View};

impl View {
    /// The first `most` of the filter's instances that are `wanted` by their time of sending and their key, in that
    /// order. Their names and dates may tell of hidden players, so only an admin gets any.
    pub fn backfills(&self, wanted: impl Fn(i64, BackfillKey) -> bool, most: usize) -> Vec<Backfill> {
        let (mut listed, mut last) = (Vec::new(), None);
        for (instance, log) in self.logs().into_iter().filter(|_| self.shown.privacy.audience.is_admin()) {
            let is_due = |sent_ms, key| wanted(sent_ms, key) && last.is_none_or(|last| (sent_ms, key) < last);
            let due = Vec::from_iter(log.backfills.iter().filter(|(key, it)| is_due(it.sent.to_ms, **key)));
            if due.is_empty() {
                continue;
            }
            let states = self.not_counting(&instance, &log);
            listed.extend(due.into_iter().map(|(&key, backfill)| {
                let imported = || Some(backfill.id.as_str().strip_prefix("import-")?.split_once(' ')?.1);
                Backfill {
                    key,
                    instance_id: instance.clone(),
                    file_name: SentFile::of(&backfill.id).map(|file| file.name).or_else(imported).map(String::from),
                    backfill_id: backfill.id.clone(),
                    sent_ms: backfill.sent.to_ms,
                    from_ms: backfill.window.from_ms,
                    to_ms: backfill.window.to_ms,
                    state: states.get(&key).copied().unwrap_or(BackfillState::Counts),
                }
            }));
            listed.sort_by_key(|backfill| (backfill.sent_ms, backfill.key));
            listed.truncate(most);
            last = listed.last().filter(|_| listed.len() == most).map(|last| (last.sent_ms, last.key));
        }
        listed
    }

    pub(super) fn find_withdrawn(&self) -> BTreeSet<BackfillKey> {
        let filled = self.log_parts(&ALL_IDS, usize::MAX).into_iter().filter(|(_, log)| !log.backfills.is_empty());
        let undone = self.shown.privacy.directives.undone.values().map(|undoing| &undoing.instance);
        let instances = BTreeSet::from_iter(filled.map(|(instance, _)| instance).chain(undone));
        let states = instances.into_iter().filter_map(|it| Some(self.not_counting(it, &*self.log_of(it)?)));
        states.flat_map(BTreeMap::into_keys).collect()
    }

    /// One that is undone replaces nothing, and stays undone when the log has forgotten it.
    fn not_counting(&self, instance: &InstanceId, log: &InstanceLog) -> BTreeMap<BackfillKey, BackfillState> {
        let mut log = InstanceLog { backfills: log.backfills.clone(), ..InstanceLog::default() };
        let mut states = BTreeMap::new();
        for (key, undoing) in &self.shown.privacy.directives.undone {
            if undoing.instance == *instance && undoing.holds(log.backfills.get(key)) {
                log.backfills.remove(key);
                states.insert(*key, BackfillState::Undone);
            }
        }
        states.extend(log.replaced_backfills().into_iter().map(|key| (key, BackfillState::Replaced)));
        states
    }
}
