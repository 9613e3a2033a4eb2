//! What every service needs: flags' values, metrics, logs, health, access control, HTTP errors, retries and shutdown.

mod access;
mod audit;
mod backoff;
mod clock;
mod connections;
mod health;
mod lifecycle;
mod logs;
mod loopback;
mod open_files;
mod pace;
mod params;
mod pool;
mod posts;
mod problem;
#[cfg(target_os = "linux")]
mod process;
mod prometheus;
mod server;
pub mod units;

pub use access::{Access, Claims, Ended, Grant, Handle, KnownTokens, Presented, Reach, Secret, Share, WeakSecret};
pub use audit::{AuditLog, AuditNote, Visit};
pub use backoff::{Retryable, backoff, pause_after};
pub use clock::{beats, next_beat, now_ms};
pub use connections::{Connections, Rationing, Timeouts, anonymous_part};
pub use health::{Check, Health};
pub use lifecycle::{Failure, Runtime, stop_signal};
pub use logs::{LogFormat, init_logs};
pub use loopback::is_loopback;
pub use open_files::raise_open_files_limit;
pub use pace::Pace;
pub use params::Params;
pub use pool::Pool;
pub use posts::{Post, RefusedPosts};
pub use problem::Problem;
pub use prometheus::install_metrics;
pub use server::{bind, serve};
pub use spoor_api::status::ServiceKind;
pub use spoor_privacy::Maker;
