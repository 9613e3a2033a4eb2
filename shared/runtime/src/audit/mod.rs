//! Recording the audit log. One middleware stands in front of the guard, so that it sees refusals too.
//!
//! `request` says what is kept of a request, `folding` which requests get an entry of their own, and `log` holds the
//! entries until NATS has them.

mod folding;
mod log;
mod middleware;
mod request;

pub use log::AuditLog;
pub use middleware::AuditNote;
pub(crate) use middleware::record;
pub use request::Visit;
