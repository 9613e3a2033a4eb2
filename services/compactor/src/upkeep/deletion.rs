//! Deletes the segments, pages and runs that commits have removed, once nobody can still be reading them.

use std::collections::HashMap;

use spoor_store::{Catalog, Commit, Garbage};

use super::{erasure::Unfinished, plan::Upkeep};

const MOST_DELETED: usize = 1000;

/// An erasure does not wait for long downloads of what it erases.
const ERASING_GRACE_MS: i64 = 45_000;

#[derive(Debug, Default)]
pub struct Deletion {
    /// When this owner first saw each removed segment as removed. The grace period runs from then, and not from the
    /// commit's own time, because a commit may have waited out an outage before any reader could see it.
    removed: HashMap<String, i64>,
}

impl Deletion {
    pub fn plan(&mut self, upkeep: &mut Upkeep, catalog: &Catalog, grace_ms: i64, now_ms: i64) {
        let erasures = Unfinished::of(catalog);
        for Garbage { segment, .. } in catalog.garbage() {
            let seen_ms = *self.removed.entry(segment.name.clone()).or_insert(now_ms);
            let grace_ms = if erasures.awaits(segment) { grace_ms.min(ERASING_GRACE_MS) } else { grace_ms };
            if now_ms - seen_ms >= grace_ms && upkeep.deletable.len() < MOST_DELETED {
                upkeep.deletable.push(segment.clone());
            }
        }
        for part in catalog.retired() {
            let seen_ms = *self.removed.entry(part.name().into()).or_insert(now_ms);
            let grace_ms = if erasures.is_empty() { grace_ms } else { grace_ms.min(ERASING_GRACE_MS) };
            if now_ms - seen_ms >= grace_ms && upkeep.deletable_parts.len() < MOST_DELETED {
                upkeep.deletable_parts.push(part.clone());
            }
        }
    }

    pub fn committed(&mut self, commit: &Commit) {
        commit.deleted.iter().for_each(|name| _ = self.removed.remove(name));
    }
}
