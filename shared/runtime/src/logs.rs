//! Structured logs on standard error, filtered by `SPOOR_LOG`.

use std::{
    env,
    io::{self, IsTerminal},
};

use tracing_subscriber::EnvFilter;

/// These libraries report every reconnection and retry. Spoor's own logs tell what came of them. The HTTP
/// client would also name the hosts of webhooks.
const DEFAULT_FILTER: &str = "info,async_nats=off,object_store=error,reqwest=off,hyper_util=off,rustls=off";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase", parse_err_ty = String, parse_err_fn = unknown_format)]
pub enum LogFormat {
    /// For people.
    #[default]
    Text,
    /// One object per line.
    Json,
}

fn unknown_format(_: &str) -> String {
    "must be text or json".into()
}

/// Starts logging. Only the first call has an effect.
pub fn init_logs(format: LogFormat) {
    // A later directive replaces an earlier one for the same target, so `SPOOR_LOG=debug` keeps the libraries quiet.
    let filter = EnvFilter::new(format!("{DEFAULT_FILTER},{}", env::var("SPOOR_LOG").unwrap_or_default()));
    // Otherwise a closed standard error would be reported on standard error, which panics.
    let logs = tracing_subscriber::fmt().log_internal_errors(false).with_env_filter(filter).with_writer(io::stderr);
    let _already_started = match format {
        LogFormat::Text => logs.with_ansi(io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none()).try_init(),
        LogFormat::Json => logs.json().flatten_event(true).try_init(),
    };
}
