//! The `.positions` and `.track` codecs. Bytes in, bytes out.

pub mod wire;
