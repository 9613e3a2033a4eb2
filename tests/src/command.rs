//! Command lines, with an environment that the developer's own settings cannot reach into.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use crate::{Outcome, Process};

/// A command that inherits only what it needs to find programs.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("TZ", "UTC").env("PATH", search_path());
    command.envs(env::var_os("SPOOR_NATS_SERVER").map(|path| ("SPOOR_NATS_SERVER", path)));
    command
}

/// The binary under test: `SPOOR_BIN`, or the one that was built beside this test.
pub fn spoor(arguments: &[&str]) -> Command {
    let binary = env::var_os("SPOOR_BIN").map(PathBuf::from).unwrap_or_else(|| {
        let test = env::current_exe().expect("the path of this test");
        test.ancestors().nth(2).expect("a test in target/PROFILE/deps").join("spoor")
    });
    assert!(binary.is_file(), "{} is missing. Use scripts/test, which builds it first.", binary.display());
    let mut command = command(binary);
    command.args(arguments);
    command
}

/// Runs the binary under test to its end.
pub async fn run(arguments: &[&str]) -> Outcome {
    Process::spawn(&mut spoor(arguments)).finish().await
}

/// `PATH` with the folder that the scripts install into, so that a plain `cargo test` works after them.
fn search_path() -> std::ffi::OsString {
    let tools = PathBuf::from(env!("CARGO_MANIFEST_DIR")).with_file_name(".tools").join("bin");
    let inherited = env::var_os("PATH").unwrap_or_default();
    env::join_paths(std::iter::once(tools).chain(env::split_paths(&inherited))).expect("a valid PATH")
}
