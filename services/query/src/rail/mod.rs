//! Plans railways for the map, over the terrain's `blocked` masks.

mod ground;
mod meters;
mod planners;
mod session;
mod socket;
pub mod wire;

pub use planners::{Planners, THREAD};
pub use socket::serve;
