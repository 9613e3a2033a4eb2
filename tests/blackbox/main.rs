//! Black-box tests of the built binary. `scripts/test` builds it, gets the servers, and selects the modules:
//! `s3` runs with `--all`, and `reference_data` from `.ci/run`.

// Tells clippy that the functions between the tests may unwrap too.
#![cfg(test)]

mod access;
mod bad_input;
mod commands;
mod crashes;
mod events;
mod history;
mod import_export;
mod live;
mod nats_faults;
mod nats_security;
mod operations;
mod pipeline;
mod positions_file;
mod reference_data;
mod retries;
mod s3;
mod send;
mod send_as_saved;
mod sessions;
