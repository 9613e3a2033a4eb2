//! Black-box tests of the built binary. `scripts/test` builds it, gets the servers, and selects the modules:
//! `cluster`, `deployment`, `draftsman`, `monitoring` and `s3` run with `--all`, and `reference_data` from `.ci/run`.

// Tells clippy that the functions between the tests may unwrap too.
#![cfg(test)]

mod access;
mod alerts;
mod ask;
mod backup;
mod bad_input;
mod budget;
mod clocks;
mod cluster;
mod commands;
mod conformance;
mod counted_once;
mod crashes;
mod deployment;
mod draftsman;
mod events;
mod export_gaps;
mod exports;
mod files;
mod generations;
mod history;
mod import_export;
mod import_map;
mod incidents;
mod investigate;
mod joint;
mod live;
mod monitoring;
mod names;
mod nats_faults;
mod nats_security;
mod operations;
mod pipeline;
mod positions_file;
mod privacy;
mod questions;
mod rail;
mod records;
mod reference_data;
mod retries;
mod revisions;
mod s3;
mod send;
mod send_as_saved;
mod send_dating;
mod sessions;
mod slips;
mod tags;
mod team;
mod terrain;
mod timeline;
mod upgrade;
mod watched;
mod webhooks;
mod zone_keeping;
mod zone_previews;
