//! Finding out what a catalog's pages list, for the work that needs every segment's name.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use bytes::Bytes;
use object_store::path::Path;

use crate::{
    Catalog, Fault, Inventory, Page, Part, State, Store, StoreError, Unlisted, format_at, names, unless_damaged,
};

impl Catalog {
    /// The catalog that `load` gives, [with all of its segments](Self::with_pages) in memory. `read` is given each page
    /// and each run once. One that is gone may have been replaced, so after a fault the catalog is loaded again.
    pub async fn open(
        load: impl AsyncFn() -> Result<Self, StoreError>,
        mut read: impl AsyncFnMut(&Part) -> Result<Result<Bytes, Fault>, StoreError>,
    ) -> Result<Self, StoreError> {
        let mut outcomes = HashMap::new();
        loop {
            let (catalog, mut is_settled) = (load().await?, true);
            let pages = catalog.pages().map(|page| (page.part(), Some(page)));
            for (part, page) in pages.chain(catalog.index().runs().map(|run| (run.part.clone(), None))) {
                if !outcomes.contains_key(part.name()) {
                    let outcome = match (read(&part).await?, page) {
                        (Ok(object), Some(page)) => Ok(page.decode(&object)?),
                        (outcome, _) => outcome.map(|_| Vec::new()),
                    };
                    is_settled &= outcome.is_ok();
                    outcomes.insert(part.name().to_owned(), outcome);
                }
            }
            if is_settled {
                return Ok(catalog.with_pages(outcomes));
            }
        }
    }

    /// The same for one that is at hand, by what lies in a store or a backup.
    pub async fn opened(&self, store: &Store) -> Result<Self, StoreError> {
        Self::open(async || Ok(self.clone()), async |part| store.check_part(part).await).await
    }

    /// Whether an object is the main one of a segment that a page which cannot be read may list.
    pub fn may_have_paged(&self, page: &Page, object: &Path) -> bool {
        page.may_have(object)
            && format_at(object).is_some()
            && !names::is_set_aside(object)
            && (page.outline.instance.is_audit() || !self.unlisted.covers(names::stem(object)))
    }

    /// The segments among some objects that an opened catalog does not need, and that no `unread` page may list.
    pub fn unlisted_among<'a>(&self, objects: impl Iterator<Item = &'a Path>, unread: &[Arc<Page>]) -> Unlisted {
        let (log, needed) = (self.log(), self.needed());
        let history = self.items().filter(|segment| !segment.instance.is_audit());
        let mut all = Vec::from_iter(history.map(|segment| (segment.name.as_str(), true)));
        for path in objects.filter(|path| format_at(path).is_some() && log.entry_for::<Self>(path).is_some()) {
            if !needed.contains(names::stem(path)) {
                all.push((names::stem(path), unread.iter().any(|page| self.may_have_paged(page, path))));
            }
        }
        Unlisted::of(all)
    }
}

impl Store {
    /// A part's bytes, or what is wrong with them.
    pub async fn check_part(&self, part: &Part) -> Result<Result<Bytes, Fault>, StoreError> {
        match part.read(self).await {
            Ok(bytes) => Ok(Ok(bytes)),
            Err(error) => self.blame(error).await.map(Err),
        }
    }
}

/// Tells which objects a log needs, with only one folder's pages in memory. So ask folder by folder.
pub(crate) struct Needs<'a> {
    names: HashSet<&'a str>,
    pages: BTreeMap<Path, Vec<&'a Arc<Page>>>,
    folder: Option<Path>,
    paged: HashSet<String>,
    /// The pages that could not be read. All that they may list counts as needed.
    pub damaged: Vec<&'a Arc<Page>>,
}

impl<'a> Needs<'a> {
    pub fn of(state: &'a impl Inventory) -> Self {
        let mut pages = BTreeMap::<_, Vec<_>>::new();
        for page in state.unopened() {
            pages.entry(names::folder(&page.outline.instance, &page.outline.surface)).or_default().push(page);
        }
        Self { names: state.needed(), pages, folder: None, paged: HashSet::new(), damaged: Vec::new() }
    }

    pub async fn has(&mut self, store: &Store, object: &Path) -> Result<bool, StoreError> {
        let name = names::stem(object);
        if self.names.contains(name) {
            return Ok(true);
        }
        let folder = object.parent();
        let Some(pages) = folder.as_ref().and_then(|folder| self.pages.get(folder)) else { return Ok(false) };
        if self.folder != folder {
            self.paged.clear();
            for &page in pages {
                match unless_damaged(page.read(store).await)? {
                    Some(segments) => self.paged.extend(segments.iter().map(|segment| segment.name.clone())),
                    None => self.damaged.push(page),
                }
            }
            self.folder = folder;
        }
        Ok(self.paged.contains(name) || self.damaged.iter().any(|page| page.may_have(object)))
    }
}
