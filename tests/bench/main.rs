//! The whole-system benchmark. It drives the release binary with a real NATS that syncs every write, and prints a
//! table. Run it with `scripts/bench`; `docs/performance.md` explains each row.

mod actions;
mod audience;
mod baseline;
mod budget;
mod builders;
mod catalog;
mod floor;
mod game;
mod history;
mod hosts;
mod idle;
mod ingest;
mod live;
mod load;
mod page;
mod recordings;
mod sessions;
mod system;
mod table;
mod terrain;
mod usage;
mod week;
mod zones;

use std::{path::PathBuf, process::ExitCode, str::FromStr};

use table::Table;

const SCENARIOS: [&str; 18] = [
    "flood", "steady", "viewers", "crowd", "page", "terrain", "week", "size", "timeline", "archive", "actions", "hour",
    "commits", "catalog", "budget", "scale", "idle", "zones",
];

/// A scenario's size, which an environment variable may change.
fn setting<T: FromStr>(name: &str, usual: T) -> T {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

#[tokio::main]
async fn main() -> ExitCode {
    // Cargo passes `--bench`.
    let words = std::env::args().skip(1).filter(|word| word != "--bench");
    let (mut chosen, files): (Vec<_>, Vec<_>) = words.partition(|word| SCENARIOS.contains(&word.as_str()));
    let files: Vec<_> = files.into_iter().map(PathBuf::from).collect();
    if let Some(unknown) = files.iter().find(|file| !file.is_file()) {
        eprintln!("{} is neither a file nor one of {}", unknown.display(), SCENARIOS.join(", "));
        return ExitCode::FAILURE;
    }
    if chosen.is_empty() {
        chosen = SCENARIOS.map(String::from).into();
    }
    usage::allow_many_sockets();
    spoor_tests::Process::show_logs_only_on_panic();

    let mut table = Table::new(&usage::hardware());
    for scenario in chosen {
        table.begin(&scenario);
        match scenario.as_str() {
            "flood" => ingest::flood(&table).await,
            "steady" => ingest::steady(&table).await,
            "viewers" => live::viewers(&table).await,
            "crowd" => live::crowd(&table).await,
            "page" => page::page(&table).await,
            "terrain" => terrain::terrain(&table).await,
            "week" => week::week(&table).await,
            "size" => recordings::size(&table, &files).await,
            "timeline" => history::timeline(&table).await,
            "archive" => history::archive(&table).await,
            "actions" => actions::actions(&table).await,
            "hour" => sessions::hour(&table).await,
            "commits" => sessions::commits(&table).await,
            "catalog" => catalog::catalog(&table).await,
            "idle" => idle::idle(&table).await,
            "zones" => zones::zones(&table).await,
            "budget" => budget::budget(&table).await,
            "scale" => ingest::scale(&table).await,
            _ => unreachable!("only scenarios are chosen"),
        }
    }
    ExitCode::SUCCESS
}
