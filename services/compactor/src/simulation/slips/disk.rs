//! Disks that can be exchanged under a running process, and the mishaps that its requests meet.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, Mutex},
    time::{Duration, UNIX_EPOCH},
};

use bytes::Bytes;
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use object_store::{path::Path, *};
use spoor_store::Store;

use super::{Sabotage, is_sabotaged, now_ms};

#[derive(Debug, Clone, PartialEq)]
pub struct Object {
    pub bytes: Bytes,
    written_ms: i64,
    /// Orders objects by age, since their names are random.
    pub serial: usize,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Files {
    pub objects: BTreeMap<Path, Object>,
    /// How many writes and deletions it has seen.
    pub changes: usize,
}

#[derive(Debug, Clone, Default)]
pub struct Disk(pub Arc<Mutex<Files>>);

/// The disk that lies at a `--store`.
#[derive(Debug, Clone)]
pub struct Mount(Arc<Mutex<Disk>>);

#[derive(Debug, Clone)]
pub enum Mishap {
    Fail,
    FailAfterwards,
    Crash,
    /// The request meets this disk, and so do all after it.
    Swap(Mount, Disk),
}

/// One process's connections, to the store and to NATS.
#[derive(Debug, Clone, Default)]
pub struct Wire(Arc<Mutex<Fortune>>);

#[derive(Debug, Default)]
struct Fortune {
    /// What happens after so many more requests.
    planned: Option<(u32, Mishap)>,
    is_dead: bool,
    store_requests: usize,
}

#[derive(Debug, Clone)]
struct Client {
    mount: Mount,
    wire: Wire,
}

impl Disk {
    pub fn copy(&self) -> Self {
        Self(Arc::new(Mutex::new(self.0.lock().unwrap().clone())))
    }

    pub fn changes(&self) -> usize {
        self.0.lock().unwrap().changes
    }

    /// A store that meets no mishap.
    pub fn store(&self) -> Store {
        Mount::of(self).store(&Wire::default())
    }

    /// The objects with this ending, oldest first.
    pub fn named(&self, ending: &str) -> Vec<(Path, Bytes)> {
        let files = self.0.lock().unwrap();
        let mut found: Vec<_> = files.objects.iter().filter(|(path, _)| path.as_ref().ends_with(ending)).collect();
        found.sort_by_key(|(_, object)| object.serial);
        found.into_iter().map(|(path, object)| (path.clone(), object.bytes.clone())).collect()
    }

    /// Changes or removes an object behind everyone's back.
    pub fn tamper(&self, path: &Path, bytes: Option<Bytes>) {
        let objects = &mut self.0.lock().unwrap().objects;
        match bytes {
            Some(bytes) => objects.get_mut(path).unwrap().bytes = bytes,
            None => drop(objects.remove(path)),
        }
    }
}

impl Mount {
    pub fn of(disk: &Disk) -> Self {
        Self(Arc::new(Mutex::new(disk.clone())))
    }

    pub fn set(&self, disk: &Disk) {
        *self.0.lock().unwrap() = disk.clone();
    }

    pub fn disk(&self) -> Disk {
        self.0.lock().unwrap().clone()
    }

    pub fn has(&self, disk: &Disk) -> bool {
        Arc::ptr_eq(&self.disk().0, &disk.0)
    }

    pub fn store(&self, wire: &Wire) -> Store {
        Store::new(Arc::new(Client { mount: self.clone(), wire: wire.clone() }))
    }
}

impl Wire {
    pub fn plan(&self, planned: Option<(u32, Mishap)>) {
        self.0.lock().unwrap().planned = planned;
    }

    pub fn cut(&self) {
        self.0.lock().unwrap().is_dead = true;
    }

    pub fn store_requests(&self) -> usize {
        self.0.lock().unwrap().store_requests
    }

    pub fn is_dead(&self) -> bool {
        self.0.lock().unwrap().is_dead
    }

    /// `None` if the process hears no answer, whether or not the request took effect.
    pub fn request<T>(&self, request: impl FnOnce() -> T) -> Option<T> {
        let fortune = &mut *self.0.lock().unwrap();
        let due = fortune.planned.take_if(|(left, _)| *left == 0);
        fortune.planned.iter_mut().for_each(|(left, _)| *left -= 1);
        match due.map(|(_, mishap)| mishap) {
            _ if fortune.is_dead => {}
            None => return Some(request()),
            Some(Mishap::Swap(mount, disk)) => {
                mount.set(&disk);
                return Some(request());
            }
            Some(Mishap::FailAfterwards) => drop(request()),
            Some(Mishap::Crash) => fortune.is_dead = true,
            Some(Mishap::Fail) => {}
        }
        None
    }
}

impl Client {
    fn request<T>(&self, request: impl FnOnce(&mut Files) -> Result<T>) -> Result<T> {
        self.wire.0.lock().unwrap().store_requests += 1;
        let answer = self.wire.request(|| request(&mut self.mount.disk().0.lock().unwrap()));
        answer.unwrap_or_else(|| Err(Error::Generic { store: "simulation", source: "a fault".into() }))
    }
}

fn meta(path: &Path, object: &Object) -> ObjectMeta {
    let last_modified = (UNIX_EPOCH + Duration::from_millis(object.written_ms as u64)).into();
    ObjectMeta { location: path.clone(), last_modified, size: object.bytes.len() as u64, e_tag: None, version: None }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("on a simulated disk")
    }
}

#[async_trait::async_trait]
impl ObjectStore for Client {
    async fn put_opts(&self, path: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        let overwrites = is_sabotaged(Sabotage::EntriesAreReplaced) && path.extension() == Some("commit");
        self.request(|files| {
            if options.mode == PutMode::Create && files.objects.contains_key(path) && !overwrites {
                return Err(Error::AlreadyExists { path: path.to_string(), source: "it exists".into() });
            }
            files.changes += 1;
            let object = Object { bytes: payload.into(), written_ms: now_ms(), serial: files.changes };
            files.objects.insert(path.clone(), object);
            Ok(PutResult { e_tag: None, version: None, extensions: Default::default() })
        })
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        let is_unheard = is_sabotaged(Sabotage::HolderIsDeaf) && path.extension() == Some("ask");
        self.request(|files| {
            let missing = || Error::NotFound { path: path.to_string(), source: "it is missing".into() };
            let object = files.objects.get(path).filter(|_| !is_unheard).ok_or_else(missing)?;
            let size = object.bytes.len() as u64;
            let range = options.range.map_or(Ok(0..size), |range| range.as_range(size));
            let range = range.map_err(|cause| Error::Generic { store: "simulation", source: cause.into() })?;
            let bytes = object.bytes.slice(range.start as usize..range.end as usize);
            let payload = GetResultPayload::Stream(stream::iter([Ok(bytes)]).boxed());
            let (attributes, extensions) = Default::default();
            Ok(GetResult { payload, meta: meta(path, object), range, attributes, extensions })
        })
    }

    fn delete_stream(&self, paths: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        let this = self.clone();
        let delete = move |path: Result<Path>| {
            this.request(|files| {
                files.changes += 1;
                path.inspect(|path| drop(files.objects.remove(path)))
            })
        };
        paths.map(delete).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let prefix = prefix.cloned().unwrap_or_default();
        let listed = self.request(|files| {
            let alike =
                files.objects.range(&prefix..).take_while(|(path, _)| path.as_ref().starts_with(prefix.as_ref()));
            let below = alike.filter(|(path, _)| path.as_ref()[prefix.as_ref().len()..].starts_with('/'));
            Ok(below.map(|(path, object)| Ok(meta(path, object))).collect())
        });
        stream::iter(listed.unwrap_or_else(|error| vec![Err(error)])).boxed()
    }

    async fn put_multipart_opts(&self, _: &Path, _: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        Err(unused())
    }

    async fn list_with_delimiter(&self, _: Option<&Path>) -> Result<ListResult> {
        Err(unused())
    }

    async fn copy_opts(&self, _: &Path, _: &Path, _: CopyOptions) -> Result<()> {
        Err(unused())
    }
}

fn unused() -> Error {
    Error::NotSupported { source: "Spoor makes no such request".into() }
}
