//! The .positions and .track codecs.
