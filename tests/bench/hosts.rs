//! Plays games through the plugin's own code, with a Node.js process for each host.

use std::{path::Path, process::Stdio};

use futures_util::future::join_all;
use spoor_tests::now_ms;
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdout, Command},
    time::{Instant, sleep_until},
};

use crate::{game::Game, load::STEP, system::System};

/// The plugin sends a heartbeat every 10 s.
const HEARTBEAT_STEPS: usize = 40;

/// A post: its instance, the time of its last event, and when the plugin had it ready to go.
pub type Posted = (String, i64, i64);

pub struct Hosts {
    processes: Vec<(Child, BufReader<ChildStdout>)>,
    _spool: TempDir,
}

impl Hosts {
    pub async fn start(system: &System, count: usize) -> Self {
        let (spool, script) =
            (TempDir::new().expect("a folder"), Path::new(env!("CARGO_MANIFEST_DIR")).join("bench/host.mjs"));
        let start = async |_| {
            let mut node = Command::new("node");
            node.arg(&script).arg(&system.ingests[0].url).arg(spool.path());
            let mut child =
                node.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().expect("Node.js");
            let mut output = BufReader::new(child.stdout.take().expect("a pipe"));
            output.read_line(&mut String::new()).await.expect("a host that is ready");
            (child, output)
        };
        Self { processes: join_all((0..count).map(start)).await, _spool: spool }
    }

    /// Plays the games, whose rounds are spread evenly, and stops them. Returns once Spoor has taken everything.
    pub async fn play(mut self, games: &mut [Game], steps: usize) -> Vec<Posted> {
        let (start, count, hosts) = (Instant::now(), games.len(), self.processes.len());
        for round in 0..=steps {
            for (turn, game) in games.iter_mut().enumerate() {
                sleep_until(start + STEP * (round * count + turn) as u32 / count as u32).await;
                let mut events = Vec::new();
                if (round + turn) % HEARTBEAT_STEPS == 0 {
                    let (id, now_ms) = (game.id, now_ms());
                    let status = format!(
                        r#""instanceName":"Server {id}","worldId":"a81f","online":10,"spoolAgeMs":0,"dropped":0"#
                    );
                    events.extend(
                        format!(r#"{{"type":"heartbeat",{status},"instanceId":"{id}","timeMs":{now_ms}}}"#)
                            .bytes()
                            .chain([b'\n']),
                    );
                }
                events.extend(if round < steps { game.step_at(now_ms()) } else { [game.stop(), vec![b'\n']].concat() });
                let input = self.processes[turn % hosts].0.stdin.as_mut().expect("a pipe");
                input.write_all(&events).await.expect("a host that runs");
            }
        }
        let ending = self.processes.iter_mut().map(async |(child, output)| {
            drop(child.stdin.take());
            let mut text = String::new();
            output.read_to_string(&mut text).await.expect("a host's posts");
            serde_json::from_str::<Vec<Posted>>(&text).expect("a host that had no trouble")
        });
        join_all(ending).await.concat()
    }
}
