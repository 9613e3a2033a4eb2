//! What keeps a catalog small however long its history: [pages](Page), which list the settled segments in place of the
//! commits, and the [index](PlayerIndex) of all segments by player. Their objects are the catalog's [parts](Part).

mod index;
mod page;
mod part;
mod row;
mod run;
#[cfg(test)]
mod tests;
mod unlisted;

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

pub use self::{
    index::{Indexed, PlayerIndex},
    page::Page,
    part::{NewPart, Part},
    row::{PackedRow, Row},
    run::Run,
    unlisted::Unlisted,
};
use crate::Segment;

/// What a commit changes about the pages and the index. No segment begins or ceases to count by it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Paging {
    /// Pages that exist from now on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pages: Vec<Arc<Page>>,
    /// The names of the loose segments that have gone into those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paged: Vec<String>,
    /// The segments that have been taken out of pages, and are loose again.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub loosened: Vec<Arc<Segment>>,
    /// Runs that exist from now on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Arc<Run>>,
    /// How far the index has come, if that has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub indexed: Option<Indexed>,
    /// Pages and runs that no longer count. In a snapshot, those that have yet to be deleted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub retired: Vec<Part>,
    /// In a snapshot, the removed segments of which runs still have rows, each with the commit that removed it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub dead: BTreeMap<String, u64>,
    /// In a snapshot, what no page lists although it may lie among a page's names.
    #[serde(skip_serializing_if = "Unlisted::is_empty")]
    pub unlisted: Unlisted,
}

impl Paging {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
