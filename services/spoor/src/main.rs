//! The one binary: a subcommand for each service, `serve` for all five, and the commands of the crates in `cli/`.

mod completions;
mod nats;
mod service;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};
use spoor_client::output;
use spoor_commands::{ask, inspect, rail, stores, token};
use spoor_files::{export, import, send};
use spoor_runtime::LogFormat;

/// Records where every player in a Factorio cluster is, shows it live, and answers questions about the past.
#[derive(Parser)]
#[command(version, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How logs are written: text or json. SPOOR_LOG filters them, as in SPOOR_LOG=debug
    #[arg(long, value_name = "FORMAT", default_value = "text", global = true)]
    log_format: LogFormat,
}

#[derive(Subcommand)]
enum Command {
    /// Run all five services on one port
    Serve(Box<service::serve::Args>),
    #[command(flatten)]
    Alone(Box<service::alone::Service>),
    /// Show how the services and the game servers' senders are doing. It exits with 1 on trouble
    Status(ask::status::Args),
    /// Send events from a file or a pipe
    Send(send::Args),
    /// Bring in the positions, tiles and tags that Clusterio's minimap plugin recorded
    Import(import::Args),
    /// List the files that were sent or imported, or undo one
    Files(ask::files::Args),
    /// Write history as .positions, CSV, NDJSON or GeoJSON
    Export(export::Args),
    /// Show where players are, or where they were
    Where(ask::whereabouts::Args),
    /// List who was near a place
    Near(ask::near::Args),
    /// Rank the players who removed things at a reported place
    Investigate(ask::investigate::Args),
    /// List what players built, removed and did
    Actions(ask::actions::Args),
    /// Erase the history of a player, an instance or a surface
    Erase(ask::erase::Args),
    /// Hide a player, stop recording them, undo either, or list who is hidden
    Privacy(ask::privacy::Args),
    /// Make, list, test and remove zones, and list their alerts
    #[command(subcommand)]
    Zone(ask::zone::Command),
    /// Plan railways
    #[command(subcommand)]
    Rail(rail::Command),
    /// Play a simulated cluster against a server
    Simulate(spoor_simulator::Args),
    /// Print a .positions or .track file as NDJSON
    Inspect(inspect::Args),
    /// Check every object in a store or a backup
    Verify(stores::verify::Args),
    /// Mend what verify names, and keep all that is sound
    Repair(stores::repair::Args),
    /// Make a consistent copy of a store, while it is in use
    Backup(stores::backup::Args),
    /// Put a backup into a store
    Restore(stores::restore::Args),
    /// Make, list and revoke access tokens
    #[command(subcommand)]
    Token(token::Command),
    /// List who looked up or changed what
    Audit(ask::audit::Args),
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell that reads the script
        shell: clap_complete::Shell,
    },
    #[command(name = nats::watchdog::COMMAND, hide = true)]
    NatsWatchdog(nats::watchdog::Args),
}

impl Command {
    async fn run(self, matches: &ArgMatches) -> Result<ExitCode> {
        match self {
            Self::Serve(args) => service::serve::run(*args).await?,
            Self::Alone(service) => service.run().await?,
            Self::Simulate(args) => spoor_simulator::run(args).await?,
            Self::Inspect(args) => inspect::run(&args)?,
            Self::Rail(command) => rail::run(command)?,
            Self::Token(command) => token::run(command).await?,
            Self::Export(args) => export::run(args).await?,
            Self::Where(args) => ask::whereabouts::run(args).await?,
            Self::Near(args) => ask::near::run(args).await?,
            Self::Investigate(args) => ask::investigate::run(args).await?,
            Self::Actions(args) => ask::actions::run(args).await?,
            Self::Audit(args) => ask::audit::run(args).await?,
            Self::Files(args) => ask::files::run(args).await?,
            Self::Erase(args) => ask::erase::run(args, matches).await?,
            Self::Privacy(args) => ask::privacy::run(args).await?,
            Self::Zone(command) => ask::zone::run(command, matches).await?,
            Self::Completions { shell } => completions::run(shell, &with_variables(Cli::command())),
            Self::Backup(args) => stores::backup::run(args).await?,
            Self::Restore(args) => stores::restore::run(args).await?,
            Self::Status(args) => return ask::status::run(args).await,
            Self::Verify(args) => return stores::verify::run(args).await,
            Self::Repair(args) => return stores::repair::run(args).await,
            Self::Import(args) => return import::run(args).await,
            Self::Send(args) => return send::run(args).await,
            Self::NatsWatchdog(args) => return nats::watchdog::run(args).await,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Lets a variable stand in for each flag of a command and its subcommands: `SPOOR_DATA_DIR` for `--data-dir`.
fn with_variables(command: clap::Command) -> clap::Command {
    if command.is_hide_set() {
        return command;
    }
    command.mut_subcommands(with_variables).mut_args(|flag| {
        let Some(name) = flag.get_long() else { return flag };
        let variable: &'static str = format!("SPOOR_{}", name.to_uppercase().replace('-', "_")).leak();
        flag.env(variable)
    })
}

fn run(command: Command, matches: &ArgMatches) -> Result<ExitCode> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but the alternative takes minutes to compile")]
    let _already_installed = rustls::crypto::ring::default_provider().install_default();
    let mut executor = tokio::runtime::Builder::new_multi_thread();
    if matches!(&command, Command::Alone(service) if matches!(**service, service::alone::Service::Ingest { .. })) {
        // Waking a second thread costs more than a small request does. Large bodies go to threads of their own.
        executor.worker_threads(1);
    }
    // Unoptimised, a rail plan that reads the store overflows the usual 2 MiB. Only what is touched takes memory.
    let executor = executor.enable_all().thread_stack_size(8 << 20).build().context("cannot start threads")?;
    let result = executor.block_on(command.run(matches));
    // Dropping it would wait for a read of standard input that may never return.
    executor.shutdown_background();
    result
}

fn main() -> ExitCode {
    let matches = with_variables(Cli::command()).get_matches();
    let Cli { command, log_format } = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    spoor_runtime::init_logs(log_format);
    let (_, own_matches) = matches.subcommand().expect("a command was parsed from them");
    run(command, own_matches).unwrap_or_else(|error| {
        match log_format {
            LogFormat::Text => output::note(format_args!("error: {error:#}")),
            LogFormat::Json => tracing::error!("{error:#}"),
        }
        ExitCode::FAILURE
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_has_a_variable_of_the_same_name() {
        let cli = with_variables(Cli::command());
        cli.clone().debug_assert();
        for command in cli.get_subcommands().filter(|command| !command.is_hide_set()) {
            for flag in command.get_arguments().filter(|argument| !argument.is_positional()) {
                let variable = format!("SPOOR_{}", flag.get_long().unwrap().to_uppercase().replace('-', "_"));
                assert_eq!(flag.get_env(), Some(variable.as_ref()));
            }
        }
    }
}
