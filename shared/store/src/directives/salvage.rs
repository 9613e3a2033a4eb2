//! What is left of a damaged log of directives. Nothing is guessed.

use spoor_privacy::{Directive, DirectiveList};

use crate::{Appended, DirectiveEntry, Fault, Link, Log, Store, StoreError, Walk, names};

/// All that is left of a store's directives.
pub struct Salvage {
    /// The highest number in their log.
    pub head: u64,
    pub list: DirectiveList,
    /// How many directives at least are in no copy. In `list` they have the place of one that does nothing.
    pub lost: u64,
}

impl Store {
    pub async fn directive_faults(&self) -> Result<Vec<Fault>, StoreError> {
        let witnessed = self.witnessed_directives().await?.count;
        let faults = Walk::of(&Log::directives(self.clone())).await?.faults;
        match self.load_directives().await {
            Err(error) if faults.is_empty() => Ok(vec![self.blame(error).await?]),
            Ok(log) if faults.is_empty() && log.list.count() < witnessed => {
                let count = log.list.count();
                let problem = format!("it ends at directive {count}, but history was written under number {witnessed}");
                Ok(vec![Fault::new(names::directives(), problem)])
            }
            _ => Ok(faults),
        }
    }

    /// Replaces a log of directives that is damaged by all that it and `copy` still have. False if that is not all.
    pub async fn mend_directives(&self, copy: &DirectiveList) -> Result<bool, StoreError> {
        let salvage = self.salvage_directives(copy).await?;
        Ok(salvage.lost == 0 && Log::directives(self.clone()).install(&salvage.snapshot()).await? == Appended::Won)
    }

    /// Puts together what is left in the log, in `copy` and in the catalogs.
    pub async fn salvage_directives(&self, copy: &DirectiveList) -> Result<Salvage, StoreError> {
        let (log, witnessed) = (Log::directives(self.clone()), self.witnessed_directives().await?);
        let listing = log.list().await?;
        let (head, horizon) = (listing.head(), listing.horizon());
        // Each is some directives, and how many come before them. `unread` counts the damaged objects after the last.
        let (mut runs, mut unread) =
            if head == 0 { self.salvage_plain_directives().await? } else { (Vec::new(), head) };
        let snapshots = listing.snapshots.iter().map(|number| (names::snapshot(log.id, *number), *number));
        let entries = listing.entries.iter().map(|number| (names::entry(log.id, *number), *number));
        for (path, number) in snapshots.chain(entries).filter(|(_, number)| *number >= horizon) {
            match log.read(&path, number).await {
                Ok(Some(entry)) => {
                    runs.push((entry.after, entry.directives));
                    unread = unread.min(head - number);
                }
                Err(error) if !error.is_damage() => return Err(error),
                _ => {}
            }
        }
        runs.sort_by_key(|(after, _)| *after);
        // A damaged entry held a directive at least. Across a leap, the numbers do not say how many there were.
        let read = runs.iter().map(|(after, directives)| after + directives.len() as u64).max().unwrap_or_default();
        let at_least = if head == 0 { unread } else { unread.min(listing.entries.len().max(1) as u64) };
        runs.extend([(read + at_least, Vec::new()), (witnessed.count, Vec::new())]);

        let (mut list, mut lost) = (copy.clone(), 0);
        for (after, directives) in runs {
            for found in (list.count() + 1..=after).map(|number| witnessed.directive(number)) {
                lost += u64::from(found.is_none());
                list.extend([found.unwrap_or_else(Directive::nothing)]);
            }
            let known = list.after(after);
            if let Some(place) = known.iter().zip(&directives).position(|(one, other)| one != other) {
                return Err(StoreError::Misconfigured(format!(
                    "the copies disagree on privacy directive {}, so the directives cannot be mended from them",
                    after + place as u64 + 1
                )));
            }
            let known = known.len();
            list.extend(directives.into_iter().skip(known));
        }
        Ok(Salvage { head, list, lost })
    }
}

impl Salvage {
    /// The state that replaces the damaged log.
    pub fn snapshot(&self) -> DirectiveEntry {
        DirectiveEntry { link: Link::default().leap_past(self.head), after: 0, directives: self.list.after(0).to_vec() }
    }
}
