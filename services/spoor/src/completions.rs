//! `spoor completions`: the script with which a shell completes commands and flags.

use clap::Command;
use clap_complete::Shell;
use spoor_client::output;

pub fn run(shell: Shell, cli: &Command) {
    // The generator would offer hidden commands too.
    let shown = cli.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut cli =
        Command::new("spoor").version(env!("CARGO_PKG_VERSION")).args(cli.get_arguments().cloned()).subcommands(shown);
    // It also panics if it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "spoor", &mut script);
    output::result(String::from_utf8_lossy(&script).trim_end());
}
