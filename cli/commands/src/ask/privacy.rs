//! `spoor privacy`: whether a player is shown and recorded.

use anyhow::Result;
use clap::builder::BoolishValueParser;
use reqwest::Method;
use serde::Serialize;
use serde_json::{Value, json};
use spoor_api::privacy::{LIST_PATH, PlayerModes};
use spoor_client::{
    history::{self, History},
    output::{self, count},
    server::Server,
};
use spoor_model::PlayerId;

use super::{
    names,
    table::{safe, table},
    wording,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The player's name, in any case. They need not have played yet
    #[arg(required_unless_present = "list")]
    player: Option<PlayerId>,
    /// What becomes of their positions and actions. Without it, their present mode is shown
    #[arg(ignore_case = true)]
    mode: Option<Mode>,
    /// List who is hidden or untracked
    #[arg(long, hide_env = true, conflicts_with = "player", value_parser = BoolishValueParser::new())]
    list: bool,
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
    /// Recorded, and seen by moderators and admins only
    Hidden,
    /// Not recorded
    Untracked,
}

/// Lists the modes, shows one, or sets one and warns if the name may be a slip.
pub async fn run(Args { player, mode, list: _, json, server }: Args) -> Result<()> {
    let history = History::new(&server)?;
    let Some(player) = player else { return list(&history, json).await };
    let path = format!("/v1/players/{}/privacy", history::segment(player.as_str()));
    let Some(mode) = mode else {
        // `spoor token list` makes this an easy slip.
        if player.as_str() == "list" {
            output::note("Asking about a player called \"list\". For the list, run `spoor privacy --list`.");
        }
        let answer: Value = history.page(&path, &[]).await?;
        if json {
            return wording::json(&answer);
        }
        let mode = answer["mode"].as_str().unwrap_or_default();
        output::result(format_args!("{} is {}. Nothing was changed.", safe(player.as_str()), safe(mode)));
        return Ok(());
    };
    // Asked first, because the new mode may take the player off the list. A failure must not hold up the change.
    let known = names::check_name(&history, &player).await;
    let answer: Value = history.call(Method::PUT, &path, &[], Some(&json!({"mode": mode}))).await?;
    if json {
        wording::json(&answer)?;
    } else {
        let meaning = match mode {
            Mode::Visible => "visible: recorded and shown",
            Mode::Hidden if answer["warning"].is_string() => "hidden, but from nobody: everyone is an admin here",
            Mode::Hidden => "hidden: recorded, and seen by moderators and admins only",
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

async fn list(history: &History, json: bool) -> Result<()> {
    let answer: PlayerModes = history.page(LIST_PATH, &[]).await?;
    wording::warn_if_partial(&answer.coverage);
    if json {
        return wording::json(&answer);
    }
    if !answer.players.is_empty() {
        let rows = answer.players.iter().map(|it| [it.player_id.to_string(), format!("{:?}", it.mode).to_lowercase()]);
        output::result(table(["PLAYER", "MODE"], &[], rows));
    } else if answer.unnamed == 0 {
        output::result(format_args!("{}Nobody is hidden or untracked.", wording::reservation(&answer.coverage)));
    }
    if answer.unnamed > 0 {
        output::result(format_args!(
            "{} hidden or untracked with no name on record: erased, or yet to play. `spoor privacy NAME` tests a name.",
            count(answer.unnamed, "player")
        ));
    }
    Ok(())
}
