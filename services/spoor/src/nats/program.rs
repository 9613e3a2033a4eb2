//! Finds the `nats-server` program and asks for its version.

use std::{
    env,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use tokio::process::Command;

/// Major, minor and patch.
pub type Version = [u32; 3];

const OLDEST: Version = [2, 9, 0];
const HOW_TO_INSTALL: &str = "Install it:
  Debian or Ubuntu:  sudo apt install nats-server
  macOS:             brew install nats-server
  elsewhere:         download 2.10.26 or later from https://github.com/nats-io/nats-server/releases and put it on PATH
Or name the program with --nats-server, or a running server with --nats-url.";

/// The program that the user chose, or else the first on `PATH` or in `/usr/sbin`, where Debian puts it.
pub fn find(chosen: Option<&Path>) -> Result<PathBuf> {
    if let Some(chosen) = chosen {
        return Ok(chosen.to_owned());
    }
    env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .chain(["/usr/sbin".into()])
        .map(|folder| folder.join("nats-server"))
        .find(|path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0))
        .with_context(|| format!("Spoor needs nats-server, which is not on PATH or in /usr/sbin. {HOW_TO_INSTALL}"))
}

/// Runs the program to learn its version, and refuses one that is too old.
pub async fn version(program: &Path) -> Result<Version> {
    let name = program.display();
    let output = match Command::new(program).arg("--version").kill_on_drop(true).output().await {
        Ok(output) => output,
        Err(error) => bail!("cannot run {name} as nats-server: {error}. {HOW_TO_INSTALL}"),
    };
    match parse_version(&String::from_utf8_lossy(&output.stdout)) {
        Some(version) if version >= OLDEST => Ok(version),
        Some([major, minor, _]) => bail!("{name} is nats-server {major}.{minor}, which is too old. {HOW_TO_INSTALL}"),
        None => bail!("{name} is not nats-server. {HOW_TO_INSTALL}"),
    }
}

fn parse_version(text: &str) -> Option<Version> {
    let version = text.trim().strip_prefix("nats-server: v")?;
    let mut numbers = version.split(|c: char| !c.is_ascii_digit()).map(|number| number.parse().ok());
    Some([numbers.next()??, numbers.next()??, numbers.next()??])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_by_number() {
        assert!(parse_version("nats-server: v2.9.10\n").unwrap() < [2, 10, 0]);
        assert_eq!(parse_version("nats-server: v2.12.0-RC.1"), Some([2, 12, 0]));
        assert_eq!(parse_version("true (GNU coreutils) 9.1"), None);
    }
}
