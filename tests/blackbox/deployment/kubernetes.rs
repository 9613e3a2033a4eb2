//! `k8s/`, judged by a real API server, and with each container's command as a process.

use std::collections::BTreeMap;
use std::{fs, process::Command};

use serde_json::{Deserializer, Value, json};
use spoor_tests::{Api, Minio, Process, Walker, command, eventually, port, spoor, until};
use tempfile::TempDir;

use super::loopback::Loopback;
use super::{
    CREATE_TOKEN, SERVICES, checkout, exporter_addresses, list, output, record_a_walk, text, url, wait_for_status,
};

const AUTH_SECRET: &str = "the-secret-that-the-operator-creates";
/// NATS would take this for a number with a unit if it were not quoted.
const NATS_TOKEN: &str = "12e4abcdef0123456789";

fn kubectl(port: u16) -> Command {
    let mut kubectl = command("kubectl");
    kubectl.env("HOME", ".").arg(format!("--server=https://127.0.0.1:{port}"));
    kubectl.args(["--insecure-skip-tls-verify", "--token=admin"]);
    kubectl
}

struct Manifests(Vec<Value>);

impl Manifests {
    async fn render(folder: &str) -> Self {
        // Unlike `kubectl kustomize`, this prints JSON. It asks no server either.
        let mut render = kubectl(port::reserve());
        render.args(["annotate", "--local", "--output=json", "rendered=true", "--kustomize"]).arg(checkout(folder));
        Self(Deserializer::from_str(&output(&mut render).await).into_iter().map(Result::unwrap).collect())
    }

    fn get(&self, kind: &str, name: &str) -> &Value {
        let found = self.0.iter().find(|object| object["kind"] == kind && object["metadata"]["name"] == name);
        found.unwrap_or_else(|| panic!("there is no {kind} {name}"))
    }

    fn pod(&self, kind: &str, name: &str) -> &Value {
        &self.get(kind, name)["spec"]["template"]
    }

    fn container(&self, service: &str) -> &Value {
        &self.pod("Deployment", &format!("spoor-{service}"))["spec"]["containers"][0]
    }

    /// A container's variables as the kubelet works them out, with the Secrets that the docs ask for.
    fn variables(&self, container: &Value, pod: &str, minio: &Minio) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::<String, String>::new();
        for source in list(&container["envFrom"]) {
            if let Some(name) = source["configMapRef"]["name"].as_str() {
                let data = self.get("ConfigMap", name)["data"].as_object().unwrap();
                variables.extend(data.iter().map(|(name, value)| (name.clone(), text(value).into())));
            } else if source["secretRef"]["optional"] != true {
                assert_eq!(source["secretRef"]["name"], "spoor-store");
                let keys = minio.environment().into_iter().filter(|(name, _)| name.contains("KEY"));
                variables.extend(keys.map(|(name, value)| (name.into(), value)));
            }
        }
        for variable in list(&container["env"]) {
            let (from, secret) = (&variable["valueFrom"], &variable["valueFrom"]["secretKeyRef"]);
            let value = match secret["key"].as_str() {
                Some("auth-secret") => AUTH_SECRET.into(),
                Some("nats-token") => NATS_TOKEN.into(),
                Some(_) if secret["optional"] == true => continue,
                _ if from["fieldRef"]["fieldPath"] == "metadata.name" => pod.into(),
                _ => variables.iter().fold(text(&variable["value"]).to_owned(), |value, (name, earlier)| {
                    value.replace(&format!("$({name})"), earlier)
                }),
            };
            variables.insert(text(&variable["name"]).into(), value);
        }
        variables
    }

    fn ingress_rules(&self) -> impl Iterator<Item = &Value> {
        list(&self.get("Ingress", "spoor")["spec"]["rules"][0]["http"]["paths"])
    }

    /// The Service that the Ingress picks. Its rules are listed from the longest to the shortest.
    fn route(&self, path: &str) -> Option<&str> {
        let rule = self.ingress_rules().find(|rule| {
            let pattern = text(&rule["path"]);
            path == pattern || (rule["pathType"] != "Exact" && path.starts_with(pattern))
        });
        rule.map(|rule| text(&rule["backend"]["service"]["name"]))
    }
}

fn probe<'a>(container: &'a Value, kind: &str) -> &'a str {
    text(&container[kind]["httpGet"]["path"])
}

fn selects(selector: &Value, object: &Value) -> bool {
    selector.as_object().unwrap().iter().all(|(key, value)| object["metadata"]["labels"][key] == *value)
}

#[tokio::test]
async fn an_api_server_accepts_the_manifests_strictly_and_without_a_warning() {
    let folder = TempDir::new().unwrap();
    let (key, tokens) = (folder.path().join("key"), folder.path().join("tokens"));
    fs::write(&key, output(command("openssl").args(["genrsa", "2048"])).await).unwrap();
    fs::write(&tokens, "admin,admin,admin,system:masters\n").unwrap();
    let [client, peer, server] = [(); 3].map(|()| port::reserve());
    let _etcd = Process::spawn(command("etcd").args([
        format!("--listen-client-urls={}", url(client)),
        format!("--advertise-client-urls={}", url(client)),
        format!("--listen-peer-urls={}", url(peer)),
        format!("--initial-advertise-peer-urls={}", url(peer)),
        format!("--initial-cluster=default={}", url(peer)),
    ]));
    let _server = Process::spawn(
        command("kube-apiserver")
            .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"])
            .args([format!("--secure-port={server}"), format!("--etcd-servers={}", url(client))])
            .args(["--cert-dir=certs", "--service-cluster-ip-range=10.0.0.0/24", "--service-account-issuer=test"])
            .args(["key", "signing-key"].map(|name| format!("--service-account-{name}-file={}", key.display())))
            .arg(format!("--token-auth-file={}", tokens.display())),
    );
    // A dry run needs the namespace, whose labels also make the server check the pods' security settings.
    eventually("the namespace", async || {
        let applied =
            Process::spawn(kubectl(server).args(["apply", "-f"]).arg(checkout("k8s/namespace.yaml"))).finish().await;
        applied.status.success().then_some(()).ok_or(applied.stderr)
    })
    .await;

    let dry_run = || {
        let mut apply = kubectl(server);
        apply.args(["apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors"]);
        apply
    };
    let accepted = output(dry_run().arg("-k").arg(checkout("k8s"))).await;
    assert_eq!(accepted.lines().count(), Manifests::render("k8s").await.0.len(), "{accepted}");

    let nats = fs::read_to_string(checkout("k8s/nats.yaml")).unwrap();
    for (good, bad, complaint) in
        [("livenessProbe", "livelinessProbe", "unknown field"), ("runAsUser: 10001", "runAsUser: 0", "PodSecurity")]
    {
        let file = folder.path().join("broken.yaml");
        fs::write(&file, nats.replace(good, bad)).unwrap();
        let error = Process::spawn(dry_run().args(["--namespace=spoor", "-f"]).arg(file)).finish().await.failure();
        assert!(error.contains(complaint), "{error}");
    }
}

#[tokio::test]
async fn each_service_is_selected_scaled_and_scraped_and_metrics_have_no_route() {
    let (manifests, monitoring) = (Manifests::render("k8s").await, Manifests::render("k8s/monitoring").await);
    for name in SERVICES.map(|service| format!("spoor-{service}")) {
        let (pod, service) = (manifests.pod("Deployment", &name), manifests.get("Service", &name));
        assert!(selects(&service["spec"]["selector"], pod), "{name}");
        assert!(selects(&manifests.get("PodDisruptionBudget", &name)["spec"]["selector"]["matchLabels"], pod));
        assert!(selects(&manifests.get("NetworkPolicy", "services")["spec"]["podSelector"]["matchLabels"], pod));
        assert!(selects(&monitoring.get("ServiceMonitor", "spoor")["spec"]["selector"]["matchLabels"], service));
        assert_eq!(manifests.get("HorizontalPodAutoscaler", &name)["spec"]["scaleTargetRef"]["name"], name);
    }
    let webhooks = &manifests.get("NetworkPolicy", "webhooks")["spec"]["podSelector"]["matchLabels"];
    for name in SERVICES {
        assert_eq!(selects(webhooks, manifests.pod("Deployment", &format!("spoor-{name}"))), name == "alerts");
    }
    assert_eq!(manifests.route("/v1/events"), Some("spoor-ingest"));
    assert_eq!(manifests.route("/v1/live"), Some("spoor-fanout"));
    for path in ["/", "/map/main.js", "/openapi.json", "/v1/paths"] {
        assert_eq!(manifests.route(path), Some("spoor-query"), "{path}");
    }
    assert_eq!(manifests.route("/metrics"), None);
    assert_eq!(manifests.container("query")["image"], concat!("spoor:", env!("CARGO_PKG_VERSION")));
}

#[tokio::test]
async fn the_ingress_names_a_class_and_means_the_same_to_every_controller() {
    let manifests = Manifests::render("k8s").await;
    let ingress = manifests.get("Ingress", "spoor");
    assert!(ingress["spec"]["ingressClassName"].is_string());
    assert_eq!(ingress["metadata"]["annotations"], json!({"rendered": "true"}));
    let prefixes: Vec<_> = manifests.ingress_rules().filter(|rule| rule["pathType"] == "Prefix").collect();
    for exact in manifests.ingress_rules().filter(|rule| rule["pathType"] != "Prefix") {
        assert_eq!(exact["pathType"], "Exact");
        // Traefik may let the prefix win.
        assert!(!prefixes.iter().any(|prefix| text(&exact["path"]).starts_with(text(&prefix["path"]))), "{exact}");
    }
}

#[tokio::test]
async fn the_operator_gets_the_alerts_as_they_are_in_their_source() {
    let folder = TempDir::new().unwrap();
    let (made, rules) = (folder.path().join("made.yaml"), folder.path().join("rules.json"));
    output(command(checkout("scripts/make-prometheus-rule")).arg(&made)).await;
    let committed = fs::read(checkout("k8s/monitoring/prometheus-rule.yaml")).unwrap();
    assert!(
        fs::read(made).unwrap() == committed,
        "monitoring/alerts.yml has changed: run scripts/make-prometheus-rule"
    );

    let monitoring = Manifests::render("k8s/monitoring").await;
    let spec = &monitoring.get("PrometheusRule", "spoor")["spec"];
    let alerts = list(&spec["groups"]).flat_map(|group| list(&group["rules"])).count();
    assert_eq!(alerts, fs::read_to_string(checkout("monitoring/alerts.yml")).unwrap().matches("- alert:").count());
    // The Operator hands the spec to Prometheus as a file of rules.
    fs::write(&rules, spec.to_string()).unwrap();
    output(command("promtool").args(["check", "rules"]).arg(rules)).await;
}

#[tokio::test]
async fn prometheus_reaches_the_exporter_of_each_nats_server_and_nothing_else_of_it() {
    let (manifests, monitoring) = (Manifests::render("k8s").await, Manifests::render("k8s/monitoring").await);
    let (monitor, service) = (&monitoring.get("ServiceMonitor", "nats")["spec"], manifests.get("Service", "nats"));
    let pod = manifests.pod("StatefulSet", "nats");
    assert!(selects(&monitor["selector"]["matchLabels"], service) && selects(&service["spec"]["selector"], pod));

    let named = |ports: &Value, name: &Value| list(ports).find(|port| port["name"] == *name).unwrap().clone();
    let (server, exporter) = (&pod["spec"]["containers"][0], &pod["spec"]["containers"][1]);
    let target = &named(&service["spec"]["ports"], &monitor["endpoints"][0]["port"])["targetPort"];
    let (port, source) = exporter_addresses(&exporter["args"]);
    assert_eq!(named(&exporter["ports"], target)["containerPort"], port);
    assert_eq!(source, format!("http://127.0.0.1:{}", named(&server["ports"], &json!("monitor"))["containerPort"]));

    let clients = &manifests.get("NetworkPolicy", "services")["spec"]["ingress"][0]["from"];
    let open = list(&manifests.get("NetworkPolicy", "nats")["spec"]["ingress"]).filter(|rule| rule["from"] == *clients);
    assert_eq!(open.flat_map(|rule| list(&rule["ports"])).map(|open| &open["port"]).collect::<Vec<_>>(), [port]);
}

/// Starts the StatefulSet's pods, and returns them with the addresses that lead to them.
async fn start_nats(manifests: &Manifests, minio: &Minio, folder: &TempDir) -> (Vec<Process>, Loopback) {
    let ports = [(); 3].map(|()| [(); 3].map(|()| port::reserve()));
    let network = ports.iter().enumerate().fold(Loopback::default(), |network, (n, &[client, route, _])| {
        network.address(&format!("nats-{n}.nats:4222"), client).address(&format!("nats-{n}.nats:6222"), route)
    });
    let pod = &manifests.pod("StatefulSet", "nats")["spec"];
    let (container, config) = (&pod["containers"][0], text(&pod["volumes"][0]["configMap"]["name"]));
    let mut servers = Vec::new();
    for (n, [client, route, monitor]) in ports.into_iter().enumerate() {
        let root = format!("{}/{n}", folder.path().display());
        let loopback = network.clone().address("0.0.0.0:4222", client).address("0.0.0.0:6222", route);
        let loopback = loopback.address("0.0.0.0:8222", monitor);
        let mount = format!("{root}{}", text(&container["volumeMounts"][0]["mountPath"]));
        fs::create_dir_all(&mount).unwrap();
        for (name, content) in manifests.get("ConfigMap", config)["data"].as_object().unwrap() {
            fs::write(format!("{mount}/{name}"), loopback.apply(text(content))).unwrap();
        }
        let mut server = command(text(&container["command"][0]));
        let arguments = list(&container["args"]).map(text);
        server.args(arguments.map(|word| if word.starts_with('/') { format!("{root}{word}") } else { word.into() }));
        let variables = manifests.variables(container, &format!("nats-{n}"), minio);
        server.envs(variables.iter().map(|(name, value)| (name, loopback.apply(value))));
        servers.push(Process::spawn(&mut server));
    }
    let http = Api::new("", "", "").http;
    for [_, _, monitor] in ports {
        for kind in ["startupProbe", "livenessProbe", "readinessProbe"] {
            wait_for_status(monitor, probe(container, kind), 200).await;
        }
        let settings: Value = http.get(url(monitor) + "/jsz").send().await.unwrap().json().await.unwrap();
        assert_eq!(settings["config"]["sync_always"], true, "{settings}");
    }
    (servers, network)
}

#[tokio::test]
async fn the_pods_record_a_walk_and_an_outage_of_the_store_fails_only_the_compactors_readiness() {
    let (manifests, folder) = (Manifests::render("k8s").await, TempDir::new().unwrap());
    let mut minio = Minio::start().await;
    let (_nats, network) = start_nats(&manifests, &minio, &folder).await;
    let (_, endpoint) = minio.environment().into_iter().find(|(name, _)| *name == "AWS_ENDPOINT").unwrap();
    let network = network.replace("https://s3.example.com", endpoint);
    let network = network.replace("https://spoor.example.com", url(port::reserve()));

    let pods = SERVICES.map(|name| {
        let (container, port) = (manifests.container(name), port::reserve());
        let loopback = network.clone().address("0.0.0.0:8420", port);
        let mut service = spoor(&list(&container["args"]).map(text).collect::<Vec<_>>());
        let variables = manifests.variables(container, name, &minio);
        service.envs(variables.iter().map(|(name, value)| (name, loopback.apply(value))));
        (container, port, Process::spawn(&mut service))
    });
    for (container, port, _) in &pods {
        wait_for_status(*port, probe(container, "readinessProbe"), 200).await;
    }
    let [ingest, fanout, compactor, query, _] = pods.each_ref().map(|(_, port, _)| *port);
    let mut api = Api::new(&url(ingest), &url(fanout), &url(query));
    record_a_walk(&mut api, &output(spoor(&CREATE_TOKEN).env("SPOOR_AUTH_SECRET", AUTH_SECRET)).await).await;
    until("a segment", async || minio.keys().await.iter().any(|key| key.ends_with(".track"))).await;

    minio.process.kill();
    let mut bob = Walker::new("bob", "7");
    api.deliver("outage", 1, &bob.walk(10)).await;
    api.deliver("outage", 2, &[bob.leave()]).await;
    for (container, port, _) in [2, 0, 1, 3, 4].map(|index| &pods[index]) {
        wait_for_status(*port, probe(container, "readinessProbe"), if *port == compactor { 503 } else { 200 }).await;
        wait_for_status(*port, probe(container, "livenessProbe"), 200).await;
        wait_for_status(*port, "/metrics", 200).await;
    }
}
