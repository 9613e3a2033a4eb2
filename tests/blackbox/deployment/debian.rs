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
    assert!(!depends.contains("nats-server") && depends.contains("libc6 (>= "), "{depends}");
    output(command("dpkg-deb").args(["--extract", package.trim(), root])).await;

    let copyright = fs::read_to_string(format!("{root}/usr/share/doc/spoor/copyright")).unwrap();
    assert!(copyright.contains("/usr/lib/spoor/nats-server") && copyright.contains("Apache-2.0"), "{copyright}");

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
    assert_eq!([setting("StateDirectoryMode="), setting("UMask=")], ["0700", "0077"]);
    let port = port::reserve();
    let (loopback, variables) = (Loopback::default().address("127.0.0.1:8420", port), fs::read_to_string(variables));
    let variables =
        Vec::from_iter(variables.unwrap().lines().filter(|it| !it.starts_with('#')).map(|it| loopback.apply(it)));
    let state = format!("/var/lib/{}", setting("StateDirectory="));
    let start = setting("ExecStart=").replace(&state, &format!("{root}{state}"));
    let mut words = start.split(' ');
    let mut serve = command(words.next().unwrap());
    serve.args(words).envs(variables.iter().filter_map(|it| it.split_once('=')));
    // As under systemd, where the tools of a checkout are out of reach.
    serve.env("PATH", "/usr/sbin:/usr/bin").env_remove("SPOOR_NATS_SERVER");

    let api = Api::new(&url(port), &url(port), &url(port));
    let sent = Walker::new("ada", "7").walk(100);
    let mut process = Process::spawn(&mut serve);
    wait_for_status(port, "/readyz", 200).await;
    assert!(process.stderr().contains(&format!("{root}/usr/lib/spoor/nats-server")), "{}", process.stderr());
    // The disk may still be busy with the package, and ingest answers 503 while NATS cannot sync.
    api.deliver("walk", 1, &sent).await;
    process.terminate().await.success();

    process = Process::spawn(&mut serve);
    wait_for_status(port, "/readyz", 200).await;
    api.verify(&sent).await;
    process.terminate().await.success();
}
