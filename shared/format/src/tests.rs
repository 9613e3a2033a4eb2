//! Round trips, damage and the golden files.
