//! The history that a store has and a backup lacks. A merge renames what both have, so sessions are compared.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use object_store::path::Path;
use spoor_model::Window;
use spoor_paths::SessionId;
use spoor_store::{Catalog, Inventory, Span, Store, StoreError, format_at, names, unless_damaged};

/// What a restore would leave unlisted.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Newer {
    /// The segments' main objects that hold any of it, or that may and cannot be read.
    pub objects: Vec<String>,
    /// The sessions that the backup lacks, or has only the beginning of.
    pub sessions: u64,
    /// The records that it lacks, such as actions and tags.
    pub records: u64,
    /// The entries of the audit log that it lacks, which are not among those.
    pub audit_entries: u64,
    /// When those pieces were played.
    pub window: Option<Window>,
}

impl Newer {
    /// Adds what the segments with these main objects in `store` hold beyond the backup's catalog.
    pub(crate) async fn add(
        &mut self,
        store: &Store,
        paths: Vec<Path>,
        backup: &Store,
        catalog: &Catalog,
    ) -> Result<(), StoreError> {
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for path in paths {
            folders.entry(path.parent()).or_default().push(path);
        }
        for (folder, paths) in folders {
            let backed_up = last_points(backup, catalog, folder.as_ref()).await?;
            let is_newer = |span: &&Span| backed_up.get(&span.session).is_none_or(|last| span.last > *last);
            let mut counted = HashSet::new();
            for path in paths {
                let Some((object, format)) = store.get(&path).await?.zip(format_at(&path)) else { continue };
                let spans = format.describe("", &object).and_then(|segment| format.spans(&Arc::new(segment), &object));
                let newer: Vec<_> = spans.iter().flatten().filter(is_newer).collect();
                if spans.is_err() || !newer.is_empty() {
                    self.objects.push(path.to_string());
                }
                for span in newer.iter().filter(|span| counted.insert(span.session)) {
                    *match &span.segment.dataset {
                        None => &mut self.sessions,
                        Some(_) if span.segment.instance.is_audit() => &mut self.audit_entries,
                        Some(_) => &mut self.records,
                    } += 1;
                }
                self.window = newer.iter().map(|span| span.window).chain(self.window).reduce(Window::union);
            }
        }
        Ok(())
    }
}

/// How far the backup has each session of a folder. Of a segment that is damaged there, it has nothing.
async fn last_points(
    backup: &Store,
    catalog: &Catalog,
    folder: Option<&Path>,
) -> Result<HashMap<SessionId, u64>, StoreError> {
    let mut last_points = HashMap::new();
    for segment in catalog.items().filter(|it| Some(&names::folder(&it.instance, &it.surface)) == folder) {
        let head = unless_damaged(backup.read_for_spans(segment).await)?.unwrap_or_default();
        for span in segment.format().spans(segment, &head).unwrap_or_default() {
            let last = last_points.entry(span.session).or_default();
            *last = span.last.max(*last);
        }
    }
    Ok(last_points)
}
