//! Admins' directives in the store. They have a log like any other, whose state keeps every directive for good.

mod plain;
mod salvage;
mod witnessed;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use spoor_privacy::{Directive, DirectiveList};

pub use self::{salvage::Salvage, witnessed::Witnessed};
use crate::{Appended, Link, Log, LogEntry, LogId, State, Store, StoreError, names, random_id};

/// A write whose answer was lost may have landed. Only repeating the same bytes tells, and stores the directive once.
const APPEND_ATTEMPTS: usize = 4;

/// The directives as of one entry.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DirectiveLog {
    link: Link,
    pub list: DirectiveList,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DirectiveEntry {
    #[serde(flatten)]
    pub link: Link,
    /// How many directives come before these.
    pub after: u64,
    /// Oldest first.
    #[serde(rename = "orders")]
    pub directives: Vec<Directive>,
}

impl DirectiveLog {
    /// The entry that adds directives. The first also holds those that were read from version 1.
    fn next(&self, new: &[Directive]) -> DirectiveEntry {
        let after = if self.number() == 0 { 0 } else { self.list.count() };
        let directives = [self.list.after(after), new].concat();
        // Directives are compared by what they say, so one branch serves for all.
        DirectiveEntry { link: self.link.next(random_id(), 0), after, directives }
    }
}

impl LogEntry for DirectiveEntry {
    const MAGIC: &[u8; 4] = b"SPOR";

    fn log(&self) -> LogId {
        LogId::Directives
    }

    fn link(&self) -> &Link {
        &self.link
    }
}

impl State for DirectiveLog {
    type Entry = DirectiveEntry;

    fn log(&self) -> LogId {
        LogId::Directives
    }

    fn link(&self) -> &Link {
        &self.link
    }

    fn apply(&mut self, entry: &DirectiveEntry) {
        self.link.advance(&entry.link);
        self.list.truncate(entry.after);
        self.list.extend(entry.directives.iter().cloned());
    }

    fn snapshot(&self) -> DirectiveEntry {
        DirectiveEntry { link: self.link.clone(), after: 0, directives: self.list.after(0).to_vec() }
    }

    fn unchanged(&self, link: Link) -> DirectiveEntry {
        DirectiveEntry { link, after: self.list.count(), directives: Vec::new() }
    }

    fn agrees_with(&self, snapshot: &Self) -> bool {
        self.list == snapshot.list
    }
}

impl Store {
    /// Every directive. A hole or damage is an error, since passing over it could show what must be hidden.
    pub async fn load_directives(&self) -> Result<DirectiveLog, StoreError> {
        let log = Log::directives(self.clone());
        loop {
            let directives = log.load().await?;
            if directives.number() > 0 {
                return Ok(directives);
            }
            let plain = self.plain_directives().await;
            // Otherwise they have been moved into the log meanwhile.
            let had_some = self.exists(&names::has_directives()).await?;
            if log.head().await? == 0 {
                let list: DirectiveList = plain?.into_iter().collect();
                if had_some && list.count() == 0 {
                    return Err(StoreError::missing(&names::entry(log.id, 1)));
                }
                return Ok(DirectiveLog { list, ..directives });
            }
        }
    }

    /// Every directive, from a state that was read before.
    pub async fn refresh_directives(&self, known: DirectiveLog) -> Result<DirectiveLog, StoreError> {
        if known.number() == 0 {
            return self.load_directives().await;
        }
        let latest = Log::directives(self.clone()).refresh(known).await?;
        if latest.number() == 0 { self.load_directives().await } else { Ok(latest) }
    }

    /// Whether a directive has just followed those in `known`. It takes one request, and so suits polling.
    pub async fn has_new_directives(&self, known: &DirectiveLog) -> Result<bool, StoreError> {
        self.exists(&names::entry(LogId::Directives, known.number() + 1)).await
    }

    /// Adds directives after those in `known`, and to it. After a loss, read the directives again.
    pub async fn add_directives(&self, known: &mut DirectiveLog, new: &[Directive]) -> Result<Appended, StoreError> {
        if known.number() == 0 {
            self.migrate_directives().await?;
        }
        let (log, entry) = (Log::directives(self.clone()), known.next(new));
        let mut appended = log.append(&entry).await;
        for _ in 1..APPEND_ATTEMPTS {
            if appended.as_ref().is_err_and(StoreError::is_outage) {
                appended = log.append(&entry).await;
            }
        }
        if let Ok(Appended::Won) = appended {
            known.apply(&entry);
        }
        appended
    }

    /// Saves all directives in one object. That is also their second copy, by which the loss of the newest is noticed.
    pub async fn snapshot_directives(&self, directives: &DirectiveLog) -> Result<(), StoreError> {
        if directives.number() == 0 {
            return Ok(());
        }
        Log::directives(self.clone()).snapshot(directives).await?;
        if !self.exists(&names::has_directives()).await? {
            self.create(&names::has_directives(), Bytes::new()).await?;
        }
        Ok(())
    }

    /// Gives `target` the directives that it lacks. It keeps its own, so a restore never takes one back.
    pub async fn copy_directives(&self, target: &Self) -> Result<(), StoreError> {
        let wanted = self.load_directives().await?.list;
        // If that is not all of them, reading them says so below.
        if !target.directive_faults().await?.is_empty() {
            target.mend_directives(&wanted).await?;
        }
        target.migrate_directives().await?;
        target.delete_plain_directives().await?;
        loop {
            let mut own = target.load_directives().await?;
            // Catalogs know an erasure by its number, so one directive must never pass for another.
            if let Some(number) = own.list.conflict_with(&wanted) {
                if let Some(joined) = joined(&own.list, &wanted, number) {
                    let (log, head) = (Log::directives(target.clone()), own.number());
                    let _ = log.install(&Salvage { head, list: joined, lost: 0 }.snapshot()).await?;
                    continue;
                }
                return Err(StoreError::Misconfigured(format!(
                    "the target has another erasure or privacy directive as number {number}: choose an empty place, \
                     and give the target's own directives again afterwards"
                )));
            }
            let missing = wanted.after(own.list.count());
            if missing.is_empty() || target.add_directives(&mut own, missing).await? == Appended::Won {
                return target.snapshot_directives(&own).await;
            }
        }
    }
}

/// `wanted`, and then what only `own` says of tokens, if that is all that `own` has from their conflict on. Services list
/// tokens unasked, as on an empty store before a restore, and nothing knows those directives by their numbers.
fn joined(own: &DirectiveList, wanted: &DirectiveList, conflict: u64) -> Option<DirectiveList> {
    let is_movable =
        |directive: &Directive| matches!(directive, Directive::Token(_)) || *directive == Directive::nothing();
    own.after(conflict - 1).iter().all(is_movable).then(|| {
        let mut joined = wanted.clone();
        joined.extend(wanted.sum().tokens.lacking(&own.sum().tokens).into_iter().map(Directive::Token));
        // An atlas records how many directives there were, so the list must not get shorter.
        joined.extend((joined.count()..own.count()).map(|_| Directive::nothing()));
        joined
    })
}

#[cfg(test)]
mod tests {
    use spoor_privacy::{Mode, NameHash, TokenDirective};

    use super::*;
    use crate::Manifest;

    fn store() -> Store {
        Store::new(std::sync::Arc::new(object_store::memory::InMemory::new()))
    }

    fn hide(name: &str) -> Directive {
        Directive::Privacy { player: NameHash::of(name), mode: Mode::Hidden }
    }

    async fn give(store: &Store, name: &str) {
        let mut known = store.load_directives().await.unwrap();
        assert_eq!(store.add_directives(&mut known, &[hide(name)]).await.unwrap(), Appended::Won);
    }

    #[tokio::test]
    async fn a_directive_is_copied_once_and_never_taken_for_another() {
        let stores = [(); 3].map(|()| store());
        give(&stores[0], "ada").await;
        give(&stores[1], "bo").await;
        assert!(stores[0].copy_directives(&stores[1]).await.unwrap_err().to_string().contains("number 1"));
        for _ in 0..2 {
            stores[0].copy_directives(&stores[2]).await.unwrap();
        }
        assert_eq!(stores[2].load_directives().await.unwrap().list.after(0), [hide("ada")]);
    }

    #[tokio::test]
    async fn directives_on_tokens_make_way_for_a_copy_and_still_hold() {
        let (source, target) = (store(), store());
        give(&source, "ada").await;
        let revoke = Directive::Token(TokenDirective::RevokeId { id: "t".into(), revoked_ms: 1 });
        let added = target.add_directives(&mut DirectiveLog::default(), std::slice::from_ref(&revoke)).await;
        assert_eq!(added.unwrap(), Appended::Won);
        for _ in 0..2 {
            source.copy_directives(&target).await.unwrap();
        }
        assert_eq!(target.load_directives().await.unwrap().list.after(0), [hide("ada"), revoke]);
        assert!(target.directive_faults().await.unwrap().is_empty());
    }

    #[tokio::test]
    async fn a_lost_directive_is_not_taken_for_the_end() {
        let store = store();
        for name in ["ada", "bo", "cy"] {
            give(&store, name).await;
        }
        store.delete(vec![names::entry(LogId::Directives, 2)]).await.unwrap();
        assert!(store.load_directives().await.unwrap_err().to_string().contains("000000000002.order: it is missing"));
    }

    #[tokio::test]
    async fn directives_of_version_1_move_into_the_log_and_a_hole_among_them_is_an_error() {
        let store = store();
        let manifest: Manifest = serde_json::from_str(include_str!("../../golden/v1.spoor.json")).unwrap();
        store.begin(&manifest).await.unwrap();
        for (number, name) in [(2, "bo"), (1, "ada")] {
            assert_eq!(store.load_directives().await.is_err(), number == 1);
            let object = serde_json::json!({"version": 1, "order": hide(name)}).to_string();
            store.create(&names::plain_directive(number), object.into()).await.unwrap();
        }
        for _ in 0..2 {
            store.migrate_directives().await.unwrap();
            store.delete_plain_directives().await.unwrap();
        }
        give(&store, "cy").await;
        assert_eq!(store.load_directives().await.unwrap().list.after(0), ["ada", "bo", "cy"].map(hide));
        assert!(store.manifest().await.unwrap().unwrap().is_current());

        let log = store.list(&names::log(LogId::Directives)).await.unwrap();
        store.delete(log.into_iter().filter(|path| path.extension() == Some("order")).collect()).await.unwrap();
        assert!(store.load_directives().await.unwrap_err().to_string().contains("000000000001.json: it is missing"));
    }
}
