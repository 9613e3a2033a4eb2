//! `spoor privacy`: whether a player is shown and recorded.

use anyhow::Result;
use clap::builder::BoolishValueParser;
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};
use spoor_client::{
    history::{self, History},
    output,
    server::Server,
};
use spoor_model::PlayerId;

use super::{names, table::safe, wording};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The player's name, in any case. They need not have played yet
    player: PlayerId,
    /// What becomes of their positions and actions
    #[arg(ignore_case = true)]
    mode: Mode,
    /// Print JSON in place of a sentence
    #[arg(long, value_parser = BoolishValueParser::new())]
    json: bool,
    #[command(flatten)]
    server: Server,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "camelCase")]
enum Mode {
    /// Recorded and shown
    Visible,
    /// Recorded, and seen by admins only
    Hidden,
    /// Not recorded
    Untracked,
}

/// Sets the mode, and warns if the name may be a slip.
pub async fn run(Args { player, mode, json, server }: Args) -> Result<()> {
    let history = History::new(&server)?;
    let path = format!("/v1/players/{}/privacy", history::segment(player.as_str()));
    // Asked first, because the new mode may take the player off the list. A failure must not hold up the change.
    let known = names::check_name(&history, &player).await;
    let answer: Value = history.call(Method::PUT, &path, &[], Some(&json!({"mode": mode}))).await?;
    if json {
        wording::json(&answer)?;
    } else {
        let meaning = match mode {
            Mode::Visible => "visible: recorded and shown",
            Mode::Hidden if answer["warning"].is_string() => "hidden, but from nobody: everyone is an admin here",
            Mode::Hidden => "hidden: recorded, and seen by admins only",
            Mode::Untracked if answer["warning"].is_string() => {
                "untracked: nothing more is recorded, but their past is hidden from nobody. `spoor erase` removes it"
            }
            Mode::Untracked => {
                "untracked: nothing more is recorded, and their past is hidden. `spoor erase` removes what is stored"
            }
        };
        output::result(format_args!("{} is now {meaning}.", safe(player.as_str())));
    }
    if let Some(warning) = answer["warning"].as_str() {
        output::note(format_args!("warning: {}", safe(warning)));
    }
    // Someone who comes back from being untracked is expected to be unknown.
    if let (Ok(Err(unknown)), false) = (known, mode == Mode::Visible) {
        output::note(format_args!("warning: the mode is set for that name, but {unknown:#}"));
    }
    Ok(())
}
