//! The only code in query that touches stored history, the catalogs and the tails.
//!
//! Everything is read through a [`Reader`], which is opened for an [`Audience`]. What a reader hands out (index
//! entries, pieces, `.positions`, facts about instances, and terrain) already lacks what has been ordered erased, and
//! all that the audience may not see: hidden players, other instances, cameras, and what is newer than its delay. So a
//! question or a route has no rule of privacy or access to remember.
//!
//! `audience` holds those limits, `privacy` decides who is hidden, and `erased` what is erased. To keep the guarantee,
//! the modules stay private, and nothing that is exported below may give out a store, a catalog, a segment, a tail or
//! a whole index.

mod atlases;
mod audience;
mod backfills;
mod cache;
mod catalogs;
mod debut;
mod delay;
mod erased;
mod first_play;
mod history;
mod instances;
mod lacks;
mod listing;
mod logs;
mod lookup;
mod objects;
mod positions_file;
mod privacy;
mod problems;
mod progress;
mod records;
mod revision_cache;
mod revisions;
mod rivals;
mod room;
mod sheet;
mod shown;
mod source;
mod terrain;
mod view;
mod watch;
mod worlds;

pub use audience::Audience;
pub use history::{History, Reader};
pub use instances::InstanceFacts;
pub use objects::CONCURRENT_READS;
pub use positions_file::PositionsFile;
pub use problems::{deployment_problem, store_problem};
pub use records::{RecordCursor, RecordPage, RecordView, ShownRecord};
pub use sheet::{SheetKey, ShownSheet};
pub use shown::{BlockId, Listed, ShownBlocks, ShownIndex, runs};
pub use source::{Place, Source, Unended};
pub use terrain::{FoundTerrain, WantedTerrain};
pub use view::View;
pub use watch::Watch;
