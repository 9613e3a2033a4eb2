//! A folder or an S3 bucket, behind the few operations that both do reliably.

mod gate;
mod location;
mod patience;
mod peek;

use std::{fmt, ops::Range, os::unix::fs::DirBuilderExt, sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{StreamExt, future::try_join_all, stream, stream::BoxStream};
use metrics::counter;
use object_store::{Error, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, path::Path};

pub(crate) use self::gate::Access;
pub use self::gate::{Gate, Permit};
use self::patience::Patience;
use crate::{StoreError, meters};

/// S3 answers 409 to a create that met another one in flight, and asks to have it repeated.
const CREATE_ATTEMPTS: u32 = 4;
const CREATE_PAUSE: Duration = Duration::from_millis(50);

const CONCURRENT_CREATES: usize = 16;

/// An object store. No service ever overwrites history in it. Clones share their connections.
#[derive(Debug, Clone)]
pub struct Store {
    objects: Arc<dyn ObjectStore>,
    name: Arc<str>,
    folder: Option<Arc<std::path::Path>>,
    gate: Option<Gate>,
    patience: Patience,
}

impl Store {
    /// Opens a folder, a `file://` URL or `s3://BUCKET[/PREFIX]`. A folder that is missing is created by the first
    /// write, for its owner alone. S3 takes its endpoint and credentials from the `AWS_*` variables.
    pub fn open(location: &str) -> Result<Self, StoreError> {
        let (objects, folder) = location::open(location)
            .map_err(|cause| StoreError::Misconfigured(format!("cannot open the store {location}: {cause}")))?;
        Ok(Self { name: location.into(), folder: folder.map(Arc::from), ..Self::new(objects) })
    }

    /// Uses any store that can create an object only if it is absent.
    pub fn new(objects: Arc<dyn ObjectStore>) -> Self {
        Self { name: objects.to_string().into(), objects, folder: None, gate: None, patience: Patience::of_a_command() }
    }

    /// The folder that it lies in, unless it is a bucket.
    pub fn folder(&self) -> Option<&std::path::Path> {
        self.folder.as_deref()
    }

    /// Creates an object. False if there is one with other bytes. "It exists already" is believed only after reading
    /// it, since the client also says so of a conflict, and of its own write whose answer was lost.
    pub async fn create(&self, path: &Path, bytes: Bytes) -> Result<bool, StoreError> {
        self.prepare(path).await?;
        let created = self.create_ungated(path, &bytes).await?;
        self.confirm(Access::Write).await.map(|()| created)
    }

    /// Creates objects whose names are unique, so that one which exists is from an earlier try. Those that are written
    /// at the same time share one look at the gate before them, and one after.
    pub async fn create_all(&self, objects: &[(Path, Bytes)]) -> Result<(), StoreError> {
        let Some((first, _)) = objects.first() else { return Ok(()) };
        self.prepare(first).await?;
        for together in objects.chunks(CONCURRENT_CREATES) {
            try_join_all(Vec::from_iter(together.iter().map(|(path, bytes)| self.create_ungated(path, bytes)))).await?;
            self.confirm(Access::Write).await?;
        }
        Ok(())
    }

    async fn create_ungated(&self, path: &Path, bytes: &Bytes) -> Result<bool, StoreError> {
        let mut attempt = 1;
        let created = loop {
            let put = self.objects.put_opts(path, bytes.clone().into(), PutMode::Create.into());
            match self.patience.wait(bytes.len() as u64, put).await {
                Err(cause @ Error::AlreadyExists { .. }) => match self.get(path).await? {
                    Some(existing) => break Ok(existing == *bytes),
                    None if attempt == CREATE_ATTEMPTS => {
                        break Err(Error::Generic { store: "S3", source: cause.into() });
                    }
                    None => tokio::time::sleep(CREATE_PAUSE * attempt).await,
                },
                other => break other.map(|_| true),
            }
            attempt += 1;
        };
        counted("write", path, created)
    }

    /// Writes an object in one step, over any that is there. It is for what has no rivals, or loses nothing to one.
    pub async fn replace(&self, path: &Path, bytes: Bytes) -> Result<(), StoreError> {
        self.prepare(path).await?;
        let written = self.patience.wait(bytes.len() as u64, self.objects.put(path, bytes.into())).await;
        counted("write", path, written).map(drop)
    }

    pub async fn get(&self, path: &Path) -> Result<Option<Bytes>, StoreError> {
        self.unless_swapped(self.get_ungated(path).await?).await
    }

    /// A whole object that a log says is there.
    pub(crate) async fn require(&self, path: &Path) -> Result<Bytes, StoreError> {
        self.get(path).await?.ok_or_else(|| StoreError::missing(path))
    }

    /// A whole object, if it exists, whatever the gate says.
    pub(crate) async fn get_ungated(&self, path: &Path) -> Result<Option<Bytes>, StoreError> {
        found(path, self.fetch(path, None).await)
    }

    pub async fn exists(&self, path: &Path) -> Result<bool, StoreError> {
        Ok(self.unless_swapped(found(path, self.patience.wait(0, self.objects.head(path)).await)?).await?.is_some())
    }

    /// Part of an object, if that exists.
    pub(crate) async fn find_range(&self, path: &Path, range: Range<u64>) -> Result<Option<Bytes>, StoreError> {
        let read = found(path, self.fetch(path, Some(range.clone())).await);
        let is_short = match &read {
            Ok(bytes) => bytes.as_ref().is_some_and(|bytes| bytes.len() as u64 != range.end - range.start),
            // Stores report a range beyond the end as they would an outage.
            Err(_) => self.patience.wait(0, self.objects.head(path)).await.is_ok_and(|object| object.size < range.end),
        };
        if is_short { Err(StoreError::damaged(path, "it is cut short")) } else { self.unless_swapped(read?).await }
    }

    /// Deletes objects. One that is gone already is no error.
    pub async fn delete(&self, paths: Vec<Path>) -> Result<(), StoreError> {
        let Some(first) = paths.first().cloned() else { return Ok(()) };
        self.confirm(Access::Write).await?;
        // One refusal does not keep the others from going, but silence does.
        let results =
            self.gather(self.objects.delete_stream(stream::iter(paths).map(Ok).boxed()).map(Ok).boxed()).await;
        let is_refusal = |result: &object_store::Result<Path>| !matches!(result, Ok(_) | Err(Error::NotFound { .. }));
        counted("delete", &first, results.and_then(|results| results.into_iter().rfind(is_refusal).transpose()))?;
        self.confirm(Access::Write).await
    }

    /// The objects under a prefix, in no order.
    pub async fn list_objects(&self, prefix: &Path) -> Result<Vec<ObjectMeta>, StoreError> {
        let objects = counted("list", prefix, self.gather(self.objects.list(Some(prefix))).await)?;
        self.confirm(Access::Read).await.map(|()| objects)
    }

    /// The same one by one, for a prefix that may have more than fit in memory.
    pub(crate) fn walk<'a>(&'a self, prefix: &'a Path) -> Objects<'a> {
        Objects { store: self, prefix, rest: self.objects.list(Some(prefix)) }
    }

    /// The objects under a prefix, sorted, which not every store does by itself.
    pub async fn list(&self, prefix: &Path) -> Result<Vec<Path>, StoreError> {
        let mut paths: Vec<_> = self.list_objects(prefix).await?.into_iter().map(|object| object.location).collect();
        paths.sort();
        Ok(paths)
    }

    async fn fetch(&self, path: &Path, range: Option<Range<u64>>) -> object_store::Result<Bytes> {
        let options = GetOptions { range: range.map(Into::into), ..GetOptions::default() };
        let answer = self.patience.wait(0, self.objects.get_opts(path, options)).await?;
        let bytes = match self.folder {
            // A file is read in one call, since each call is a trip to another thread.
            Some(_) => self.patience.wait(answer.range.end - answer.range.start, answer.bytes()).await?,
            None => self.gather(answer.into_stream()).await?.concat().into(),
        };
        counter!(meters::READ).increment(bytes.len() as u64);
        Ok(bytes)
    }

    async fn gather<T>(&self, mut items: BoxStream<'static, object_store::Result<T>>) -> object_store::Result<Vec<T>> {
        let mut all = Vec::new();
        while let Some(item) = self.patience.next(&mut items).await? {
            all.push(item);
        }
        Ok(all)
    }

    async fn unless_swapped<T>(&self, found: Option<T>) -> Result<Option<T>, StoreError> {
        if found.is_none() {
            self.confirm(Access::Read).await?;
        }
        Ok(found)
    }

    /// What comes before a write.
    async fn prepare(&self, path: &Path) -> Result<(), StoreError> {
        self.confirm(Access::Write).await?;
        // Behind a gate the folder has just been seen, and one that has gone since must not be begun again.
        let Some(folder) = self.folder().filter(|folder| self.gate.is_none() && !folder.is_dir()) else {
            return Ok(());
        };
        let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
        created.or_else(|cause| counted("write", path, Err(Error::Generic { store: "folder", source: cause.into() })))
    }
}

/// A listing that is under way.
pub(crate) struct Objects<'a> {
    store: &'a Store,
    prefix: &'a Path,
    rest: BoxStream<'static, object_store::Result<ObjectMeta>>,
}

impl Objects<'_> {
    /// What it has given is known to be of the right store only once it has ended.
    pub async fn next(&mut self) -> Result<Option<ObjectMeta>, StoreError> {
        match self.store.patience.next(&mut self.rest).await {
            Ok(Some(object)) => Ok(Some(object)),
            ended => {
                counted("list", self.prefix, ended)?;
                self.store.confirm(Access::Read).await.map(|()| None)
            }
        }
    }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}

fn found<T>(path: &Path, result: object_store::Result<T>) -> Result<Option<T>, StoreError> {
    let result = match result {
        // S3 answers 404 for a missing bucket too, and only the body tells which it is.
        Err(Error::NotFound { source, .. }) if !source.to_string().contains("NoSuchBucket") => Ok(None),
        other => other.map(Some),
    };
    counted("read", path, result)
}

fn counted<T>(action: &'static str, path: &Path, result: object_store::Result<T>) -> Result<T, StoreError> {
    counter!(meters::REQUESTS, "action" => action).increment(1);
    counter!(meters::ERRORS, "action" => action).increment(result.is_err().into());
    result.map_err(|cause| StoreError::Unavailable { action, object: path.to_string(), cause: Box::new(cause) })
}
