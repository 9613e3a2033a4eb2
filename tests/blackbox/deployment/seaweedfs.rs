//! The way from a history in SeaweedFS to the store's volume.

use std::{fs, process::Command};

use serde_json::json;
use spoor_tests::{Answer, Api, Process, Sample, Walker, command, port, until};

use super::loopback::Loopback;
use super::project::{Bus, Project};
use super::{CREATE_TOKEN, list, output, sign_in, text, url};

const STEP: &str = "docker compose up seaweedfs && docker compose up -d";

/// SeaweedFS's addresses on this machine. Its folder records the master's, so they are the same at each start.
struct Ports {
    loopback: Loopback,
    flags: Vec<String>,
    master: String,
    endpoint: String,
}

impl Ports {
    fn reserve() -> Self {
        let (mut loopback, mut flags, mut addresses) = (Loopback::default(), Vec::new(), Vec::new());
        for (part, usual) in [("master", 9333), ("volume", 8080), ("filer", 8888), ("s3", 8333)] {
            let (http, grpc) = (port::reserve(), port::reserve());
            loopback = loopback.replace(&format!("={usual}"), format!("={http}"));
            loopback = loopback.address(&format!("127.0.0.1:{usual}"), http);
            flags.push(format!("-{part}.port.grpc={grpc}"));
            addresses.push((http, grpc));
        }
        flags.extend(["-filer.localSocket=filer.sock".into(), "-s3.localSocket=s3.sock".into()]);
        let master = format!("127.0.0.1:{}.{}", addresses[0].0, addresses[0].1);
        Self { loopback, flags, master, endpoint: url(addresses[3].0) }
    }

    /// `docker compose up seaweedfs`.
    fn mover(&self, project: &Project) -> Command {
        let mut mover = project.main("seaweedfs", &self.loopback);
        mover.args(&self.flags).env("SEAWEEDFS_MASTER", &self.master);
        mover
    }

    /// Serves the volume, with the bucket.
    async fn serve(&self, project: &Project, variables: &[(&str, &str)]) -> Process {
        let mut weed = command("weed");
        weed.arg("server").arg(format!("-dir={}", project.volume("seaweedfs").display())).env("HOME", ".");
        weed.args(list(&project.services["seaweedfs"]["command"]).map(|flag| self.loopback.apply(text(flag))));
        let server = Process::spawn(weed.args(&self.flags).envs(variables.iter().copied()));
        until("the bucket", async || {
            let mut shell = Process::spawn(command("weed").args(["shell", "-master", &self.master]).env("HOME", "."));
            shell.write("s3.bucket.create -name spoor\n");
            shell.finish().await.stdout.contains("created bucket")
        })
        .await;
        server
    }
}

/// An installation whose compactor and query have been stopped for the upgrade. It has stored a walk of Ada, whom it
/// hides, and one of Eve.
struct Installation {
    project: Project,
    ports: Ports,
    bus: Bus,
    api: Api,
    sent: Vec<Sample>,
    seaweedfs: Process,
    _ingest: Process,
}

impl Installation {
    async fn on_seaweedfs() -> Self {
        let (project, ports) = (Project::load().await, Ports::reserve());
        project.make_secrets().await;
        let bus = project.start_nats().await;
        let token = output(&mut project.spoor(&bus, &CREATE_TOKEN)).await;
        assert!(output(&mut ports.mover(&project)).await.contains("SeaweedFS has no history"));

        let variables = [
            ("SPOOR_STORE", "s3://spoor/history"),
            ("AWS_ENDPOINT", &ports.endpoint),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", "spoor"),
            ("AWS_SECRET_ACCESS_KEY", "a-secret-that-the-move-does-not-know"),
        ];
        let seaweedfs = ports.serve(&project, &variables).await;
        let (mut compactor, _) = project.start("compactor", &bus, &variables).await;
        let (mut query, query_port) = project.start("query", &bus, &variables).await;
        let (_ingest, ingest) = project.start("ingest", &bus, &[]).await;
        let mut api = Api::new(&url(ingest), "", &url(query_port));
        sign_in(&mut api, &token);
        let mut walkers = [Walker::new("ada", "7"), Walker::new("eve", "eves-instance")];
        let sent = Walker::walk_all(&mut walkers, 50);
        api.send(&sent).await;
        api.send(&Walker::leave_all(&walkers)).await;
        // A new SeaweedFS holds writes back for longer than a compactor waits when it stops.
        until("both walks in the store", async || {
            let mut verify = Process::spawn(project.spoor(&bus, &["verify"]).envs(variables));
            verify.finish().await.stdout.contains("with 2 sessions")
        })
        .await;
        let hide = api.http.put(url(query_port) + "/v1/players/ada/privacy").json(&json!({"mode": "hidden"}));
        Answer::to(hide).await.json(200);
        compactor.terminate().await.success();
        query.terminate().await.success();
        Self { project, ports, bus, api, sent, seaweedfs, _ingest }
    }

    fn entries_in_the_store(&self) -> usize {
        fs::read_dir(self.project.volume("store")).unwrap().count()
    }
}

#[tokio::test]
async fn the_services_refuse_until_one_step_has_moved_the_history_and_the_directives() {
    let mut it = Installation::on_seaweedfs().await;
    // Only NATS has this walk.
    let mut bob = Walker::new("bob", "7");
    let waiting = bob.walk(50);
    it.api.send(&waiting).await;
    it.api.send(&[bob.leave()]).await;
    it.sent.extend(waiting);

    let listen = it.bus.network.clone().address("0.0.0.0:8420", 0).address("proxy:8420", 0);
    for name in ["compactor", "query", "spoor"] {
        let error = Process::spawn(&mut it.project.main(name, &listen)).finish().await.failure();
        assert!(error.contains(STEP), "{name}: {error}");
    }
    assert_eq!(it.entries_in_the_store(), 0);

    it.seaweedfs.kill();
    // What an interrupted move may leave.
    fs::create_dir_all(it.project.volume("store").join("leaving-seaweedfs/store")).unwrap();
    assert!(output(&mut it.ports.mover(&it.project)).await.contains("The history is moved"));
    assert_eq!(it.entries_in_the_store(), 1, "no copy is left that an erasure would miss");
    assert!(output(&mut it.project.spoor(&it.bus, &["verify"])).await.contains("with 2 sessions"));

    let _compactor = it.project.start("compactor", &it.bus, &[]).await;
    let (_query, port) = it.project.start("query", &it.bus, &[]).await;
    it.api.query = url(port);
    assert_eq!(it.api.verify_ended(&it.sent).await.len(), 3);
    assert_eq!(it.api.get("/v1/players/ada/privacy").await.json(200)["mode"], "hidden");
    assert!(output(&mut it.ports.mover(&it.project)).await.contains("has a history already"));
}

#[tokio::test]
async fn a_segment_that_seaweedfs_has_damaged_stops_the_move_until_it_may_be_left_out() {
    let mut it = Installation::on_seaweedfs().await;
    it.seaweedfs.kill();
    let files = fs::read_dir(it.project.volume("seaweedfs")).unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.extension().is_some_and(|extension| extension == "dat")) {
        let mut bytes = fs::read(&file).unwrap();
        // A `.track` object names its instance after its magic, its version and two lengths.
        let mut heads = memchr::memmem::find_iter(&bytes, b"SPTK").map(|start| start + 10);
        if let Some(name) = heads.find(|&name| bytes[name..].starts_with(b"eves-instance")) {
            bytes[name] = 0;
            fs::write(file, bytes).unwrap();
        }
    }

    let error = Process::spawn(&mut it.ports.mover(&it.project)).finish().await.failure();
    assert!(error.contains("eves-instance") && error.contains("SPOOR_SKIP_DAMAGED=true"), "{error}");
    assert_eq!(it.entries_in_the_store(), 0);

    let moved = Process::spawn(it.ports.mover(&it.project).env("SPOOR_SKIP_DAMAGED", "true")).finish().await;
    assert!(moved.stderr.contains("left out") && moved.stderr.contains("eves-instance"), "{moved:?}");
    moved.success();
    assert!(output(&mut it.project.spoor(&it.bus, &["verify"])).await.contains("with 1 session"));
}
