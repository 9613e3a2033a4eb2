//! Directives of version 1, which are plain JSON with one object each, and their move into the log.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use spoor_model::wire::DecodeError;
use spoor_privacy::Directive;

use crate::{Appended, Log, State, Store, StoreError, error::unless_damaged, names};

/// Follows the last order of version 1. An older Spoor that is still running stops at it, and so can give no directive
/// that would be missed.
const END: &str = r#"{"version":2,"order":null}"#;

const CONCURRENT_READS: usize = 32;

impl Store {
    /// Moves the directives of version 1 into the log, and marks the store as one that only this version opens. It can be
    /// interrupted and repeated at any point, since the log counts from its first entry on, and that holds them all.
    pub async fn migrate_directives(&self) -> Result<(), StoreError> {
        let log = Log::directives(self.clone());
        // A restore replaces a damaged one after it has brought the directives.
        let old_manifest = async || {
            let manifest = unless_damaged(self.manifest().await)?.flatten();
            Ok::<_, StoreError>(manifest.filter(|manifest| !manifest.is_current()))
        };
        let manifest = old_manifest().await?;
        while log.head().await? == 0 && (manifest.is_some() || !self.plain_numbers().await?.is_empty()) {
            let mut directives = self.load_directives().await?;
            if directives.number() > 0
                || !self.create(&names::plain_directive(directives.list.count() + 1), END.into()).await?
            {
                continue;
            }
            let entry = directives.next(&[]);
            if log.append(&entry).await? == Appended::Won {
                directives.apply(&entry);
                self.snapshot_directives(&directives).await?;
            }
        }
        if let Some(manifest) = old_manifest().await? {
            self.replace_manifest(&manifest.upgraded()).await?;
        }
        Ok(())
    }

    /// Deletes the directives of version 1 once the log has them. That can take long, and nothing waits for it.
    pub async fn delete_plain_directives(&self) -> Result<(), StoreError> {
        let mut numbers = self.plain_numbers().await?;
        // The end stays. Without the log it shows that directives are missing.
        numbers.pop();
        if numbers.is_empty() || self.load_directives().await?.number() == 0 {
            return Ok(());
        }
        self.delete(numbers.into_iter().map(names::plain_directive).collect()).await
    }

    /// All of them. One that is missing or cannot be read is an error, since passing it could show what must be hidden.
    pub(super) async fn plain_directives(&self) -> Result<Vec<Directive>, StoreError> {
        let read = async |number| {
            let path = names::plain_directive(number);
            let bytes = self.require(&path).await?;
            (bytes != END).then(|| decode(&bytes).map_err(|cause| StoreError::unreadable(&path, cause))).transpose()
        };
        let numbers = stream::iter(1..=self.plain_numbers().await?.pop().unwrap_or_default());
        let directives: Vec<_> = numbers.map(read).buffered(CONCURRENT_READS).try_collect().await?;
        Ok(directives.into_iter().flatten().collect())
    }

    /// Those that can be read, each with how many come before it, and how many that cannot follow the last of them.
    pub(crate) async fn salvage_plain_directives(&self) -> Result<(Vec<(u64, Vec<Directive>)>, u64), StoreError> {
        let (mut runs, mut unread) = (Vec::new(), self.exists(&names::has_directives()).await?.into());
        for number in self.plain_numbers().await? {
            match self.get(&names::plain_directive(number)).await?.unwrap_or_default() {
                bytes if bytes == END => runs.push((number - 1, Vec::new())),
                bytes => runs.extend(decode(&bytes).ok().map(|directive| (number - 1, vec![directive]))),
            }
            unread = number - runs.last().map_or(0, |(before, _)| before + 1);
        }
        Ok((runs, unread))
    }

    async fn plain_numbers(&self) -> Result<Vec<u64>, StoreError> {
        let number_of = |path: &_| names::number(path).filter(|number| *path == names::plain_directive(*number));
        Ok(self.list(&names::directives()).await?.iter().filter_map(number_of).collect())
    }
}

fn decode(bytes: &[u8]) -> Result<Directive, DecodeError> {
    #[derive(Deserialize)]
    struct Stored {
        #[serde(rename = "order")]
        directive: Directive,
    }

    serde_json::from_slice(bytes).map(|Stored { directive }| directive).map_err(DecodeError::damaged)
}

#[cfg(test)]
mod tests {
    use spoor_model::Window;
    use spoor_privacy::{Erasure, NameHash};

    use super::*;

    #[test]
    fn the_golden_directive_of_version_1_opens() {
        let player = Some(NameHash::of_spelling("ada"));
        let erasure = Erasure {
            number: 1,
            ordered_ms: 1_790_000_000_000,
            player,
            instance: None,
            surface: None,
            window: Window::ALL,
        };
        assert_eq!(decode(include_bytes!("../../golden/v1.order")), Ok(Directive::Erase(erasure)));
    }
}
