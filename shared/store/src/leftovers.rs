//! What a writer that died, a restore or a repair has left in the store, and which an erasure must not miss.
//!
//! The usual sweep spares whatever might be the last copy of something. An erasure cannot, so it *sets aside* the rest
//! of such a segment, under a name that is never swept.

use std::{cmp::Ordering, collections::BTreeMap, fs, io, path::Path as FilePath, sync::Arc};

use object_store::{ObjectMeta, path::Path};
use spoor_privacy::Erasure;

use crate::{
    Catalog, Cut, Inventory, Kept, Log, NewSegment, Page, Run, Segment, Source, State, Store, StoreError, format_at,
    names, opening::Needs, store::Access,
};

/// An unlisted segment, page or run that may hold what an erasure covers.
#[derive(Debug)]
pub struct Leftover {
    /// At least one.
    pub objects: Vec<ObjectMeta>,
    commit: u64,
    erasures: Vec<Erasure>,
}

impl Log {
    /// The partition's leftovers, however old and in whichever folder. `erasures_for` gives the erasures to look for in
    /// a segment that was written for a commit.
    pub async fn leftovers<'a>(
        &self,
        catalog: &Catalog,
        erasures_for: impl Fn(u64) -> &'a [Erasure],
    ) -> Result<Vec<Leftover>, StoreError> {
        let (mut needs, mut orphans, root) = (Needs::of(catalog), BTreeMap::<_, Vec<_>>::new(), names::segments());
        let mut objects = self.store.walk(&root);
        while let Some(object) = objects.next().await? {
            if let Some(commit) = self.id.entry_for::<Catalog>(&object.location)
                && !needs.has(&self.store, &object.location).await?
            {
                orphans.entry((commit, names::stem(&object.location).to_owned())).or_default().push(object);
            }
        }
        // What lies beside a damaged page cannot be told from what it lists.
        for page in needs.damaged {
            let Segment { instance, surface, .. } = &*page.outline;
            if erasures_for(page.outline.written_for()).iter().any(|erasure| erasure.has_place(instance, surface)) {
                return Err(StoreError::damaged(&page.part().path(), "an erasure waits for spoor repair to mend it"));
            }
        }
        let mut leftovers = Vec::new();
        for ((commit, _), objects) in orphans.into_iter().filter(|((commit, _), _)| !erasures_for(*commit).is_empty()) {
            let mut erasures = erasures_for(commit).to_vec();
            // A segment that cannot be read is not clear of anything.
            if let Some(path) = objects.iter().map(|it| &it.location).find(|path| names::is_part(path)) {
                let is_touched = if path.extension() == Some(names::PAGE) { Page::is_touched } else { Run::is_touched };
                let object = self.store.get(path).await?;
                erasures.retain(|it| {
                    object.as_ref().is_some_and(|own| is_touched(names::stem(path), own, it) != Ok(false))
                });
            } else if let Some(Source { segment, objects }) = self.store.read_unlisted(&objects).await? {
                erasures.retain(|erasure| {
                    erasure.has_place(&segment.instance, &segment.surface)
                        && segment.format().is_touched(&objects[0], erasure) != Ok(false)
                });
            }
            leftovers.extend((!erasures.is_empty()).then_some(Leftover { objects, commit, erasures }));
        }
        Ok(leftovers)
    }

    /// Deletes leftovers. Of those that a restore has hidden or whose commits are lost, it keeps what is not erased.
    pub async fn clear(&self, catalog: &Catalog, leftovers: Vec<Leftover>) -> Result<(), StoreError> {
        for Leftover { objects, commit, erasures } in leftovers {
            let is_spared = commit > catalog.number() || objects.iter().any(|object| catalog.spares(object));
            let source = if is_spared { self.store.read_unlisted(&objects).await? } else { None };
            let rest = source.and_then(|source| {
                let cut = Cut { keep_from_s: 0, erasures: &erasures, keeps: &|_| Kept::All };
                source.segment.format().rewrite(&[source], &cut).ok()?
            });
            if let Some((rest, bytes)) = rest {
                let name = names::set_aside(catalog.partition(), commit, crate::random_id());
                let segment = Arc::new(Segment { name, ..rest });
                self.store.write_segment(&NewSegment { segment, objects: bytes }).await?;
            }
            self.store.delete(objects.into_iter().map(|object| object.location).collect()).await?;
        }
        Ok(())
    }

    /// Trims the log up to commit `number`, and clears an erasure's [leftovers](Self::leftovers). In a folder it also
    /// deletes the half-written files of segments, and of commits up to `number`. False if the log has left the
    /// catalog behind, or is not trimmed yet: that takes two snapshots, so it may be ready after the next commit.
    pub async fn scrub(&self, catalog: &Catalog, erasure: &Erasure, number: u64) -> Result<bool, StoreError> {
        // First, since the search lists every object and reads every page, and so should not have to be repeated.
        self.snapshot(catalog).await?;
        if self.horizon().await? < number {
            return Ok(false);
        }
        let (id, latest, by_dates) = (self.id, catalog.number(), [erasure.by_dates(catalog.instances())]);
        let erasures_for = |commit: u64| match commit.cmp(&(latest + 1)) {
            Ordering::Less => std::slice::from_ref(erasure),
            // It may be on its way.
            Ordering::Equal => &[],
            // It is a repair's, or that of a lost commit. A repair that is under way writes only what is clear by dates.
            Ordering::Greater => &by_dates,
        };
        let leftovers = self.leftovers(catalog, erasures_for).await?;
        // Another writer may have listed them since, or a restore.
        if !leftovers.is_empty() && self.head().await? != latest {
            return Ok(false);
        }
        self.clear(catalog, leftovers).await?;

        let is_settled = move |path: &Path| id.entry_for::<Catalog>(path).is_some_and(|commit| commit <= latest);
        self.store.delete_staged(&names::segments(), is_settled).await?;
        let is_trimmed = move |path: &Path| names::number(path).is_some_and(|own| own <= number);
        self.store.delete_staged(&names::log(id), is_trimmed).await.map(|()| true)
    }
}

impl Store {
    /// Deletes the half-written files below a prefix that would have become an object which `goes`.
    pub(crate) async fn delete_staged(
        &self,
        prefix: &Path,
        goes: impl Fn(&Path) -> bool + Send + 'static,
    ) -> Result<(), StoreError> {
        let Some(folder) = self.folder().map(|root| root.join(prefix.as_ref())) else { return Ok(()) };
        self.confirm(Access::Write).await?;
        let deleting = tokio::task::spawn_blocking(move || delete_staged(&folder, &goes));
        deleting.await.map_err(io::Error::other).flatten().map_err(|cause| StoreError::Unavailable {
            action: "delete",
            object: "half-written files".into(),
            cause: Box::new(object_store::Error::Generic { store: "folder", source: cause.into() }),
        })
    }

    /// The main one of an unlisted segment's objects, if it can be read.
    async fn read_unlisted(&self, objects: &[ObjectMeta]) -> Result<Option<Source>, StoreError> {
        let Some((path, format)) = objects.iter().find_map(|it| Some((&it.location, format_at(&it.location)?))) else {
            return Ok(None);
        };
        let object = self.get(path).await?.unwrap_or_default();
        let segment = format.describe(names::stem(path), &object).ok();
        Ok(segment.map(|segment| Source { segment: Arc::new(segment), objects: vec![object] }))
    }
}

/// In a folder an object is first written as `<name>#<n>`, which no listing shows, and which a crash leaves behind.
fn delete_staged(folder: &FilePath, goes: &impl Fn(&Path) -> bool) -> io::Result<()> {
    let unless_gone = |error: io::Error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) };
    let entries = match fs::read_dir(folder) {
        Ok(entries) => entries,
        Err(error) => return unless_gone(error),
    };
    for entry in entries {
        let entry = entry?;
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            delete_staged(&entry.path(), goes)?;
        } else if entry.file_name().to_string_lossy().rsplit_once('#').is_some_and(|(name, _)| goes(&name.into())) {
            fs::remove_file(entry.path()).or_else(unless_gone)?;
        }
    }
    Ok(())
}
