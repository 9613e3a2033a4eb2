//! Turns the bus into simplified, committed segments.
