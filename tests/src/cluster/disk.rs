//! A small disk that a test can fill: a tmpfs in a private mount namespace, which goes away with its last process.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{Process, command};

/// 64 MiB of memory that acts as a disk. It needs Linux with user namespaces, but not root.
pub struct Disk {
    holder: Process,
    mount_point: TempDir,
}

impl Disk {
    /// Mounts an empty disk.
    pub async fn mount() -> Self {
        const SCRIPT: &str = r#"mount -t tmpfs -o size=64m tmpfs "$0" && echo mounted && read -r _"#;
        let mount_point = TempDir::new().expect("a temporary folder");
        let mut holder = Process::spawn(command("unshare").args(["-rm", "sh", "-c", SCRIPT]).arg(mount_point.path()));
        holder.wait_for_output("a tmpfs is mounted", |holder| holder.stdout().contains("mounted").then_some(())).await;
        Self { holder, mount_point }
    }

    /// Where a program from [`Disk::enter`] finds the disk.
    pub fn path(&self) -> &Path {
        self.mount_point.path()
    }

    /// The same command, run where the disk is mounted.
    pub fn enter(&self, inner: &Command) -> Command {
        let mut outer = command("nsenter");
        outer.args(["--user", "--mount", "--preserve-credentials", "--target", &self.holder.id().to_string()]);
        outer.arg(inner.get_program()).args(inner.get_args());
        outer.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        outer
    }

    /// Where any other process finds the disk, as long as it does not resolve the links in the path.
    pub fn path_from_outside(&self) -> PathBuf {
        format!("/proc/{}/root{}", self.holder.id(), self.path().display()).into()
    }

    /// Takes all the room that is left. Call it again to take what others have freed since.
    pub fn fill(&self) {
        let mut ballast = File::options().create(true).append(true).open(self.ballast()).expect("a file on the disk");
        let error = io::copy(&mut io::repeat(0).take(1 << 30), &mut ballast).expect_err("a disk that fills");
        assert_eq!(error.kind(), ErrorKind::StorageFull);
    }

    /// Gives back this many bytes of what [`Disk::fill`] took.
    pub fn free(&self, bytes: u64) {
        let size = fs::metadata(self.ballast()).expect("a disk that was filled").len();
        let ballast = File::options().write(true).open(self.ballast());
        ballast.and_then(|file| file.set_len(size.saturating_sub(bytes))).expect("a file that shrinks");
    }

    fn ballast(&self) -> PathBuf {
        self.path_from_outside().join("ballast")
    }
}
