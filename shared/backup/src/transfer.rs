//! Giving one store sound copies of what another lists, for a backup or a restore.

use std::sync::Arc;

use spoor_model::Partition;
use spoor_store::{
    Catalog, Fault, Inventory, Log, Object, Page, Part, State, Store, StoreError, names, terrain::Atlas,
};

use crate::{survey::Survey, verify::Amount};

/// What to do about a segment of which neither store has a sound copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnDamage {
    /// Fail, having published nothing.
    Refuse,
    /// Go on without it.
    LeaveOut,
}

#[derive(Debug, Default)]
pub struct Transferred {
    /// Those that the target lacked, or had damaged.
    pub copied: Amount,
    /// Those that it had already.
    pub kept: Amount,
    /// Those that were left out.
    pub damaged: Vec<Fault>,
}

pub struct Transfer<'a> {
    from: &'a Store,
    to: &'a Store,
    pub transferred: Transferred,
    /// The pages that neither store has, so that it is not known which segments they list.
    pub unread: Vec<Arc<Page>>,
}

impl<'a> Transfer<'a> {
    pub fn new(from: &'a Store, to: &'a Store) -> Self {
        Self { from, to, transferred: Transferred::default(), unread: Vec::new() }
    }

    /// Copies a partition's segments, and returns the opened catalog of those that the target now has.
    pub async fn segments(
        &mut self,
        load: impl AsyncFn() -> Result<Catalog, StoreError>,
    ) -> Result<Catalog, StoreError> {
        let (from, to) = (self.from, self.to);
        let copy = async |part: &Part| match part.read(to).await {
            Ok(bytes) => Ok(Ok(bytes)),
            Err(_) => match part.read(from).await {
                Err(error) if error.is_damage() => from.blame(error).await.map(Err),
                Err(error) => Err(error),
                Ok(bytes) => to.replace(&part.path(), bytes.clone()).await.map(|()| Ok(bytes)),
            },
        };
        let (survey, copied) = self.copy(async || Catalog::open(&load, &copy).await).await?;
        // Without one of its runs, the copy has no index, and upkeep makes that anew.
        let pages = survey.state.unreadable().iter().filter(|(part, _)| part.is_page());
        self.transferred.damaged.extend(pages.map(|(_, fault)| fault.clone()));
        self.unread.extend(survey.state.unopened().into_iter().cloned());
        for segment in copied.items() {
            let is_new = survey.of(segment).any(|was_copied| *was_copied == Ok(true));
            if is_new { &mut self.transferred.copied } else { &mut self.transferred.kept }.add(segment);
        }
        Ok(copied)
    }

    /// Copies what the [unread](Self::unread) pages may list and the target lacks, and hands them over.
    pub async fn beside_unread(&mut self) -> Result<Vec<Arc<Page>>, StoreError> {
        for page in &self.unread {
            for path in self.from.list(&names::folder(&page.outline.instance, &page.outline.surface)).await? {
                if page.may_have(&path)
                    && !names::is_part(&path)
                    && !self.to.exists(&path).await?
                    && let Some(bytes) = self.from.get(&path).await?
                {
                    self.to.replace(&path, bytes).await?;
                }
            }
            let object = page.part().path().to_string();
            for fault in self.transferred.damaged.iter_mut().filter(|fault| fault.object == object) {
                fault.problem += "; after a restore without it, spoor repair finds its segments";
            }
        }
        Ok(std::mem::take(&mut self.unread))
    }

    /// The same as [`Self::segments`] for its terrain. `None` if there is no atlas that can be read: that never takes the target's terrain
    /// away, whereas an erasure leaves an atlas that does.
    pub async fn terrain(&mut self, partition: Partition) -> Result<Option<Atlas>, StoreError> {
        let log = Log::atlases(self.from.clone(), partition);
        let copied = self.copy(async || log.load().await).await;
        Ok(self.unless_damaged(copied).await?.map(|(_, atlas)| atlas).filter(|atlas| atlas.number() > 0))
    }

    /// Notes damage to what was read from the source.
    pub async fn unless_damaged<T>(&mut self, read: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
        match read {
            Err(error) if error.is_damage() => self.transferred.damaged.push(self.from.blame(error).await?),
            read => return read.map(Some),
        }
        Ok(None)
    }

    pub fn finish(self, on_damage: OnDamage) -> Result<Transferred, StoreError> {
        if self.transferred.damaged.is_empty() || on_damage == OnDamage::LeaveOut {
            return Ok(self.transferred);
        }
        let faults: String = self.transferred.damaged.iter().map(|fault| format!("\n  {fault}")).collect();
        Err(StoreError::Misconfigured(format!(
            "neither side has a sound copy of these objects; --skip-damaged goes on without their segments, terrain or zones:{faults}"
        )))
    }

    /// Each object is judged by itself, so two half-damaged copies make a sound one.
    async fn copy<I: Inventory>(
        &mut self,
        load: impl AsyncFn() -> Result<I, StoreError>,
    ) -> Result<(Survey<I, bool>, I), StoreError> {
        let copy = async |object: &Object<I>| match object.read(self.to).await {
            Ok(_) => Ok(Ok(false)),
            Err(_) => match object.read(self.from).await {
                Err(error) if error.is_damage() => self.from.blame(error).await.map(Err),
                bytes => self.to.replace(&object.path, bytes?).await.map(|()| Ok(true)),
            },
        };
        let survey = Survey::take(load, copy).await?;
        self.transferred.damaged.extend(survey.faults());
        let copied = survey.state.keeping(|item| survey.is_sound(item));
        Ok((survey, copied))
    }
}
