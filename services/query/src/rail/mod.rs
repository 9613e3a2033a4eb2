//! Plans railways for the map, over the terrain's `blocked` masks.

mod check;
mod ground;
mod hints;
mod meters;
mod planners;
mod session;
mod socket;
pub mod wire;

pub use check::check;
pub use planners::{Planners, THREAD};
pub use socket::serve;
