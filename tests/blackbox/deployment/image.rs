//! What `docker build` needs, as far as that shows without building.

use std::path::Path;
use std::{env, fs, process::Command};

use serde_json::Value;
use spoor_tests::command;
use tempfile::TempDir;

use super::{checkout, list, output, put_on_path, text};

const RUST_VERSION: &str = env!("CARGO_PKG_RUST_VERSION");
const PLATFORMS: [&str; 3] = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "aarch64-apple-darwin"];

/// The Dockerfile's instructions, one to a line.
fn dockerfile() -> String {
    fs::read_to_string(checkout("Dockerfile")).unwrap().replace("\\\n", "")
}

/// Whether `.dockerignore` lets a path through. The last pattern that matches it, or a folder above it, decides.
fn is_in_context(path: &Path) -> bool {
    let patterns = fs::read_to_string(checkout(".dockerignore")).unwrap();
    let decisive = patterns.lines().rev().filter(|line| !line.starts_with('#')).find(|line| {
        let pattern = line.trim_start_matches('!');
        let name = pattern.trim_start_matches("**/");
        assert!(pattern == "*" || !name.contains(['*', '?', '[']), "this test cannot read the pattern {line}");
        pattern == "*" || if name == pattern { path.starts_with(name) } else { path.iter().any(|part| part == name) }
    });
    decisive.is_none_or(|line| line.starts_with('!'))
}

fn copy_context(folder: &Path, to: &Path) {
    for entry in fs::read_dir(checkout(".").join(folder)).unwrap().map(Result::unwrap) {
        let path = folder.join(entry.file_name());
        if !is_in_context(&path) {
            continue;
        }
        if entry.file_type().unwrap().is_dir() {
            fs::create_dir(to.join(&path)).unwrap();
            copy_context(&path, to);
        } else {
            fs::copy(entry.path(), to.join(&path)).unwrap();
        }
    }
}

/// Cargo's view of a workspace and its locked dependencies. It keeps the user's settings, since it may download.
async fn metadata(workspace: &Path) -> Value {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--locked", "--format-version=1", "--manifest-path"]).arg(workspace.join("Cargo.toml"));
    serde_json::from_str(&output(cargo.args(PLATFORMS.map(|name| format!("--filter-platform={name}")))).await).unwrap()
}

#[tokio::test]
async fn no_locked_dependency_needs_a_newer_rust_than_the_stated_one() {
    let numbers = |version: &str| {
        let mut parts = version.split('.').map(|part| part.parse::<u32>().unwrap());
        [(); 3].map(|()| parts.next().unwrap_or(0))
    };
    let metadata = metadata(&checkout(".")).await;
    let needs = list(&metadata["packages"]).filter_map(|it| Some((text(&it["name"]), it["rust_version"].as_str()?)));
    let needs: Vec<_> = needs.collect();
    let (_, stated) = needs.iter().find(|(name, _)| *name == "spoor").unwrap();
    let newer: Vec<_> = needs.iter().filter(|(_, version)| numbers(version) > numbers(stated)).collect();
    assert!(newer.is_empty(), "these need more than Rust {stated}, so raise rust-version in Cargo.toml: {newer:?}");
}

#[tokio::test]
async fn the_image_is_built_with_the_stated_rust() {
    let (dockerfile, folder) = (dockerfile(), TempDir::new().unwrap());
    let base = dockerfile.lines().find_map(|line| line.strip_prefix("FROM rust:")).unwrap();
    assert!(!base.contains(|c: char| c.is_ascii_digit()), "{base} names a version of its own");
    let release = base.split(['-', ' ']).nth(1).unwrap();
    assert!(dockerfile.contains(&format!("FROM debian:{release}-")), "the binary needs the C library of {release}");

    let script = dockerfile.lines().filter_map(|line| line.strip_prefix("RUN ")).find(|run| run.contains("rustup"));
    let mut shell = command("sh");
    shell.args(["-c", &format!("cd \"$0\" && {}", script.unwrap())]).arg(checkout("."));
    put_on_path(&mut shell, folder.path(), "rustup", "/bin/echo");
    let calls = output(&mut shell).await;
    assert!(calls.starts_with(&format!("toolchain install {RUST_VERSION} ")), "{calls}");
    assert!(calls.ends_with(&format!("\ndefault {RUST_VERSION}\n")), "{calls}");
}

#[tokio::test]
async fn the_build_context_has_all_that_cargo_reads_and_no_data() {
    let context = TempDir::new().unwrap();
    copy_context(Path::new(""), context.path());
    let members = |metadata: Value| list(&metadata["workspace_members"]).count();
    assert_eq!(members(metadata(context.path()).await), members(metadata(&checkout(".")).await));

    // Cargo lists the files that went into the binary.
    let inputs = fs::read_to_string(env::current_exe().unwrap().ancestors().nth(2).unwrap().join("spoor.d")).unwrap();
    let inputs = inputs.replace("\\ ", " ");
    let inputs: Vec<_> = inputs.trim().split(&format!(" {}", checkout("").display())).skip(1).collect();
    assert!(inputs.contains(&"services/spoor/src/main.rs"), "{inputs:?}");
    // Only a release embeds the map, so its files are not among them.
    let mut map = vec![Path::new("web").to_owned()];
    while let Some(path) = map.pop() {
        assert!(context.path().join(&path).exists(), ".dockerignore leaves out {}", path.display());
        let entries = fs::read_dir(checkout("").join(&path)).into_iter().flatten();
        map.extend(entries.map(|entry| path.join(entry.unwrap().file_name())));
    }
    for input in inputs {
        assert!(context.path().join(input).exists(), ".dockerignore leaves out {input}");
    }
    for private in [".env", ".git", "backups", "data", "target"] {
        assert!(!is_in_context(private.as_ref()), "{private}");
    }
}
