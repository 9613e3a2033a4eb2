//! Deliveries of known play, and the sessions that they must amount to.
