//! `spoor simulate`: plays a simulated cluster against a server, live and as a past, with its terrain.

mod chart;
mod cluster;
mod deed;
pub mod demo;
mod factory;
mod incident;
mod play;
mod player;
#[cfg(test)]
mod railways;
mod route;
mod tags;
mod terrain;
mod world;

use std::time::Duration;

use anyhow::Result;
use spoor_client::{output, server::Server, signals, units};
use spoor_model::Window;
use spoor_runtime::now_ms;

use self::{
    chart::{Story, play_terrain},
    cluster::Cluster,
    play::{play_live, play_past},
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    cluster: Cluster,
    /// How long to play live, such as 10m; 0 sends only the history and the terrain [default: until Ctrl-C]
    #[arg(long, value_parser = units::duration_or_zero)]
    duration: Option<Duration>,
    /// How much of a past to send as a backfill, such as 2h. The factories grow during it
    #[arg(long, default_value = "0", value_parser = units::duration_or_zero)]
    history: Duration,
    /// How many of the instances send their terrain, which is about 6,000 chunks each; 0 leaves it out
    #[arg(long, value_name = "N", default_value_t = 4)]
    terrain_instances: usize,
    #[command(flatten)]
    server: Server,
}

pub async fn run(args: Args) -> Result<()> {
    let stop = signals::stop_token()?;
    let cluster = args.cluster;
    let now = now_ms();
    let past = Window { from_ms: now - args.history.as_millis() as i64, to_ms: now };
    output::note(format_args!(
        "Simulating {} on {}. Ctrl-C stops.",
        output::count(cluster.players as u64, "player"),
        output::count(cluster.instances as u64, "instance")
    ));
    let charted = Cluster { instances: cluster.instances.min(args.terrain_instances), ..cluster };
    if (1..cluster.instances).contains(&charted.instances) {
        output::note(format_args!(
            "Only the first {} will have terrain. --terrain-instances changes that.",
            charted.instances
        ));
    }
    let (live, past, chunks) = tokio::try_join!(
        play_live(&args.server, cluster, 0, args.duration, &stop),
        play_past(&args.server, cluster, past, &stop),
        play_terrain(&args.server, charted, Story { past, deeds: &[] }, args.duration, &stop)
    )?;
    let terrain =
        if chunks == 0 { String::new() } else { format!(" and {} of terrain", output::count(chunks, "chunk")) };
    output::result(format_args!("Sent {}{terrain}.", output::count(live + past, "event")));
    Ok(())
}
