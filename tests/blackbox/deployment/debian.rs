//! The Debian package, built from the binary under test and unpacked into a folder.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use spoor_tests::{Api, Process, Walker, command, port};
use tempfile::TempDir;

use super::loopback::Loopback;
use super::{binary, checkout, output, url, wait_for_status};

#[tokio::test]
async fn the_package_has_a_confined_unit_whose_command_keeps_history_across_a_restart() {
    let folder = TempDir::new().unwrap();
    let root = folder.path().to_str().unwrap();
    let mut build = command(checkout("scripts/package-deb"));
    let package = output(build.arg(root).env("SPOOR_BIN", binary()).env("DPKG_DEB_COMPRESSOR_TYPE", "none")).await;
    let depends = output(command("dpkg-deb").args(["--field", package.trim(), "Depends"])).await;
    assert!(depends.starts_with("nats-server, ") && depends.contains("libc6 (>= "), "{depends}");
    output(command("dpkg-deb").args(["--extract", package.trim(), root])).await;

    let file = format!("{root}/lib/systemd/system/spoor.service");
    let unit = fs::read_to_string(&file).unwrap().replace("=/", &format!("={root}/"));
    fs::write(&file, &unit).unwrap();
    let verified = Process::spawn(command("systemd-analyze").args(["verify", &file])).finish().await;
    assert!(verified.status.success() && !verified.stderr.contains("spoor"), "{verified:?}");
    // An exposure of at most 2.0 out of 10.
    output(command("systemd-analyze").args(["security", "--offline=true", "--threshold=20", &file])).await;

    let setting = |name| unit.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let variables = setting("EnvironmentFile=");
    assert_eq!(fs::metadata(variables).unwrap().permissions().mode() & 0o777, 0o600, "it may hold a secret");
    let port = port::reserve();
    let variables = Loopback::default().address("127.0.0.1:8420", port).apply(&fs::read_to_string(variables).unwrap());
    let state = format!("/var/lib/{}", setting("StateDirectory="));
    let start = setting("ExecStart=").replace(&state, &format!("{root}{state}"));
    let mut words = start.split(' ');
    let mut serve = command(words.next().unwrap());
    serve.args(words).envs(variables.lines().filter(|it| !it.starts_with('#')).filter_map(|it| it.split_once('=')));

    let api = Api::new(&url(port), &url(port), &url(port));
    let sent = Walker::new("ada", "7").walk(100);
    let mut process = Process::spawn(&mut serve);
    wait_for_status(port, "/readyz", 200).await;
    api.send(&sent).await;
    process.terminate().await.success();

    process = Process::spawn(&mut serve);
    wait_for_status(port, "/readyz", 200).await;
    api.verify(&sent).await;
    process.terminate().await.success();
}
