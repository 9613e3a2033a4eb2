//! The `.positions` and `.track` codecs. Bytes in, bytes out. `docs/formats.md` gives both layouts.

pub mod positions;
#[cfg(test)]
mod tests;
pub mod track;
pub mod wire;
