//! Notes of the tokens that were made on this machine with no server, until one has listed them. Without a note, a server
//! learns of such a token only at its first use. A note is signed, so a server with another secret ignores it.

use std::{env, fs, path::PathBuf};

use anyhow::{Context, Result};
use reqwest::Method;
use serde_json::json;
use spoor_api::tokens::{MAX_NOTES, NotedTokens, PATH, TokenNotes};
use spoor_client::{disk, history::History};

/// Beyond this many, the oldest are dropped.
const MAX_KEPT: usize = 1000;
const EXTENSION: &str = "note";

pub fn keep(id: &str, note: &str) -> Result<()> {
    let folder = folder().context("there is no home folder")?;
    disk::close_folder(&folder)?;
    disk::write_secret(&folder.join(id).with_extension(EXTENSION), note)?;
    Ok(files().iter().rev().skip(MAX_KEPT).try_for_each(fs::remove_file)?)
}

/// Has a server list the tokens that are its own, and forgets those.
pub async fn hand_in(server: &History) -> Result<()> {
    for files in files().chunks(MAX_NOTES) {
        let taken = send(server, files.iter().filter_map(|file| fs::read_to_string(file).ok()).collect()).await?;
        for file in files.iter().filter(|file| taken.iter().any(|id| file.file_stem() == Some(id.as_ref()))) {
            // One that stays is handed in again, to no effect.
            let _ = fs::remove_file(file);
        }
    }
    Ok(())
}

/// Returns the ids of the notes that the server has taken.
pub async fn send(server: &History, notes: Vec<String>) -> Result<Vec<String>> {
    let noted: NotedTokens = server.call(Method::PATCH, PATH, &[], Some(&json!(TokenNotes { notes }))).await?;
    Ok(noted.token_ids)
}

fn folder() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(variable("XDG_STATE_HOME").or_else(|| Some(variable("HOME")?.join(".local/state")))?.join("spoor/tokens"))
}

/// Oldest first.
fn files() -> Vec<PathBuf> {
    let entries = folder().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
    let mut files = Vec::from_iter(entries.map(|entry| entry.path()));
    files.retain(|file| file.extension().is_some_and(|extension| extension == EXTENSION));
    files.sort_by_cached_key(|file| file.metadata().and_then(|found| found.modified()).ok());
    files
}
