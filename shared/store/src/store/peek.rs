//! Tells that an object in a folder has changed, without reading it.

use std::{os::unix::fs::MetadataExt, time::SystemTime};

use object_store::path::Path;

use super::Store;

impl Store {
    /// For each object that exists, what differs once it has been replaced. A bucket cannot tell without a request, and
    /// gives `None`.
    pub async fn peek(&self, objects: &[Path]) -> Option<Vec<Option<(u64, SystemTime)>>> {
        let folder = self.folder()?;
        let files = Vec::from_iter(objects.iter().map(|object| folder.join(object.as_ref())));
        let identify = |file: std::path::PathBuf| file.metadata().and_then(|it| Ok((it.ino(), it.modified()?))).ok();
        tokio::task::spawn_blocking(move || files.into_iter().map(identify).collect()).await.ok()
    }
}
