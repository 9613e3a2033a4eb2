//! Why a row gives no event.

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    Bad(String),
    /// The row has more than one reading. The text says how to settle it.
    #[error("{0}")]
    Ambiguous(String),
}
