//! Whom a change is about, and when it happened.

use spoor_api::live::Departure;

/// A state of who is online, and where. Changes that are published together share one.
pub type Version = u64;

/// A player or camera on a surface, as far as that decides who is told.
#[derive(Debug)]
pub struct Subject {
    /// Who and where, which is all that viewers are told when they leave.
    pub who: Departure,
    /// Only moderators may know of it.
    pub concealed: bool,
    /// It stands for the name in compact frames.
    pub number: u32,
}
