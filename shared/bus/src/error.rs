//! What can go wrong on the bus.

use std::fmt::{Debug, Display};

use spoor_model::Partition;

#[derive(Debug, Clone, thiserror::Error)]
pub enum BusError {
    /// NATS is away or busy. Trying again may help.
    #[error("NATS is unavailable: {0}")]
    Unavailable(String),
    /// A stream has reached its size limit. It takes events again once the compactor has stored some.
    #[error("the stream of partition {0} is full: the compactor is behind, stopped or unable to write")]
    Full(Partition),
    /// The settings are wrong. Trying again will not help.
    #[error("{0}")]
    Misconfigured(String),
}

impl BusError {
    pub(crate) fn unavailable(cause: impl Display) -> Self {
        Self::Unavailable(cause.to_string())
    }
}

impl<Kind: Clone + Debug + Display + PartialEq> From<async_nats::error::Error<Kind>> for BusError {
    fn from(error: async_nats::error::Error<Kind>) -> Self {
        Self::unavailable(error)
    }
}
