//! The object of a page or a run: one or more *frames*, each compressed, checksummed and marked with the object's name.

use std::{io, ops::Range};

use bytes::Bytes;
use object_store::path::Path;
use serde::{Deserialize, Serialize};
use spoor_model::wire::{Cursor, DecodeError, put_str, put_uint, seal, unseal};

use crate::{Store, StoreError, names};

const MAGIC: &[u8; 4] = b"SPCP";
const VERSION: u8 = 1;
const MAX_BODY_BYTES: usize = 1 << 30;

/// Where a page or a run lies.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    pub(super) object: String,
    pub bytes: u64,
}

/// A part that is encoded and not yet stored.
#[derive(Debug, Clone)]
pub struct NewPart {
    pub path: Path,
    pub bytes: Bytes,
}

impl Part {
    pub fn path(&self) -> Path {
        self.object.as_str().into()
    }

    /// Unique in the store, among segments too.
    pub fn name(&self) -> &str {
        let file = self.object.rsplit('/').next().unwrap_or_default();
        file.rsplit_once('.').map_or(file, |(stem, _)| stem)
    }

    /// The commit that added it.
    pub fn written_for(&self) -> u64 {
        names::commit_of(self.name())
    }

    /// Whether it is a page. A run holds nothing that cannot be made anew.
    pub fn is_page(&self) -> bool {
        self.object.ends_with(names::PAGE)
    }

    /// Its bytes in a store or a backup, if they are sound there.
    pub async fn read(&self, store: &Store) -> Result<Bytes, StoreError> {
        let bytes = store.require(&self.path()).await?;
        if bytes.len() as u64 != self.bytes {
            return Err(StoreError::damaged(&self.path(), "it is not as long as the catalog says"));
        }
        self.checked(bytes)
    }

    /// Some whole frames.
    pub(super) async fn read_range(&self, store: &Store, range: Range<u64>) -> Result<Bytes, StoreError> {
        let path = self.path();
        self.checked(store.find_range(&path, range).await?.ok_or_else(|| StoreError::missing(&path))?)
    }

    pub(super) fn unreadable(&self, cause: DecodeError) -> StoreError {
        StoreError::unreadable(&self.path(), cause)
    }

    fn checked(&self, bytes: Bytes) -> Result<Bytes, StoreError> {
        frames(self.name(), &bytes).map_err(|cause| self.unreadable(cause))?;
        Ok(bytes)
    }
}

pub(super) fn put_frame(out: &mut Vec<u8>, name: &str, body: &[u8]) -> io::Result<()> {
    let mut frame = MAGIC.to_vec();
    frame.extend([VERSION, 0, 0, 0, 0]);
    put_str(&mut frame, name);
    put_uint(&mut frame, body.len() as u64);
    frame.append(&mut zstd::bulk::compress(body, 1)?);
    let length = u32::try_from(frame.len() + 4).map_err(io::Error::other)?;
    frame[5..9].copy_from_slice(&length.to_le_bytes());
    seal(&mut frame);
    out.append(&mut frame);
    Ok(())
}

/// What each of some whole frames holds.
pub(super) fn bodies(name: &str, bytes: &[u8]) -> Result<Vec<Bytes>, DecodeError> {
    let unpack = |(length, packed)| zstd::bulk::decompress(packed, length).map(Bytes::from);
    frames(name, bytes)?.into_iter().map(unpack).collect::<Result<_, _>>().map_err(DecodeError::damaged)
}

/// The length of each one's body, and that body as it is compressed.
fn frames<'a>(name: &str, bytes: &'a [u8]) -> Result<Vec<(usize, &'a [u8])>, DecodeError> {
    let (mut rest, mut frames) = (Cursor::new(bytes), Vec::new());
    while frames.is_empty() || !rest.rest().is_empty() {
        let mut start = rest.clone();
        start.preamble(MAGIC, VERSION)?;
        let mut frame = unseal(rest.take(u32::from_le_bytes(start.array()?) as usize)?, MAGIC, VERSION)?;
        frame.take(size_of::<u32>())?;
        if frame.str()? != name {
            return Err(DecodeError::damaged("it is not the object that was committed"));
        }
        frames.push((frame.count(MAX_BODY_BYTES)?, frame.rest()));
    }
    Ok(frames)
}
