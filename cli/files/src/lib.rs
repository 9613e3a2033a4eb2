//! The commands that move history between files and a server: `send`, `import` and `export`.

pub mod export;
pub mod import;
mod layout;
pub mod send;
mod tally;
