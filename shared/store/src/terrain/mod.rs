//! Terrain in the store.
//!
//! A [`Sheet`] is the history of one instance, world and surface. Its regions' heads and reels lie in packs, which never
//! change: an [`Editor`] adds some with the parts that changed and a new [`SheetIndex`]. A partition's [`Atlas`] lists
//! its sheets, and changes as its catalog does, by the next entry of a log.

mod atlas;
mod atlases;
mod editor;
mod index;
mod pack;
#[cfg(test)]
mod replay_tests;
mod sheet;
#[cfg(test)]
mod tests;

pub use atlas::{Atlas, StreamRead};
pub use atlases::{Atlases, joined};
pub use editor::{EditError, Edited, Editor, Target, Worker};
pub use index::{PartId, PartRef, SheetIndex};
pub use pack::{NewPack, Packer};
pub use sheet::{Pack, Past, Sheet, SheetId};
