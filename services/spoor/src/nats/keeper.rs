//! A hidden subcommand that runs a program and stops it when standard input closes. A process that is killed cannot
//! stop its children, but the system does close its pipes.

use std::{
    ffi::OsString,
    os::unix::process::CommandExt,
    process::{ExitCode, Stdio},
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process};
use tokio::{io, process::Command, time::timeout};

/// The name of the subcommand.
pub const COMMAND: &str = "keep-nats";
/// How long the program has to stop before it is killed.
pub const GRACE: Duration = Duration::from_secs(10);

/// The program to keep.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Become the program, and die with the parent
    #[arg(long)]
    tied: bool,
    program: OsString,
    arguments: Vec<OsString>,
}

/// Becomes the program. This covers the case that the keeper is killed together with `spoor serve`, as happens when
/// they are killed by name. It must run on the main thread, which is the one that the parent's death is signalled to.
fn become_program(args: &Args) -> Result<ExitCode> {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    let error = std::process::Command::new(&args.program).args(&args.arguments).exec();
    Err(error).context(format!("cannot run {}", args.program.display()))
}

/// Returns when the program has ended.
pub async fn run(args: Args) -> Result<ExitCode> {
    if args.tied {
        return become_program(&args);
    }
    let stop = crate::signals::stop_token()?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args([COMMAND, "--tied", "--"]).arg(&args.program).args(&args.arguments).stdin(Stdio::null());
    let mut child = command.spawn().context("cannot start a process")?;

    let (mut lifeline, mut nowhere) = (io::stdin(), io::sink());
    tokio::select! {
        _ = child.wait() => return Ok(ExitCode::FAILURE),
        _ = io::copy(&mut lifeline, &mut nowhere) => {}
        () = stop.cancelled() => {}
    }
    if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        // Every version of nats-server takes this one as the order for a clean stop.
        kill_process(pid, Signal::INT)?;
    }
    if timeout(GRACE, child.wait()).await.is_err() {
        child.kill().await?;
    }
    Ok(ExitCode::SUCCESS)
}
