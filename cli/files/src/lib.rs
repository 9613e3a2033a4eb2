//! The commands that move history between files and a server: `send`, `import` and `export`.

pub mod export;
mod fill;
pub mod import;
mod layout;
mod seconds;
pub mod send;
mod tally;
