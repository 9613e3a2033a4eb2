//! Round trips, damage and the golden file.
