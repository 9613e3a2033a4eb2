//! The zones. Query alone reads and writes their log, and tells the alerts service of them.

mod book;
mod erased;
mod following;

pub use book::ZoneBook;
pub use erased::without_erased;
