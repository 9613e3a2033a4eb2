//! A real S3 server with one bucket.

use std::fs;

use futures_util::TryStreamExt;
use object_store::ObjectStore;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use tempfile::TempDir;

use crate::api::http_client;
use crate::{Process, command, eventually, port};

const ACCESS_KEY: &str = "spoor-test";
const SECRET_KEY: &str = "spoor-test-secret";

/// MinIO on loopback, without its console or update checks.
pub struct Minio {
    /// The server, for signals.
    pub process: Process,
    port: u16,
    data: TempDir,
}

impl Minio {
    /// The name of the bucket.
    pub const BUCKET: &str = "spoor";

    /// Starts a server whose bucket is empty.
    pub async fn start() -> Self {
        let (port, data) = (port::reserve(), TempDir::new().expect("a temporary folder"));
        // MinIO takes the folders that it finds for buckets.
        fs::create_dir(data.path().join(Self::BUCKET)).expect("the bucket's folder");
        let minio = Self { process: launch(port, &data), port, data };
        minio.wait_until_ready().await;
        minio
    }

    /// Kills the server if it is running, and starts it on the same data.
    pub async fn restart(&mut self) {
        self.process.kill();
        self.process = launch(self.port, &self.data);
        self.wait_until_ready().await;
    }

    /// The variables that lead an S3 client here. Without credentials it would ask the cloud for some.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        vec![
            ("AWS_ENDPOINT", self.endpoint()),
            ("AWS_ALLOW_HTTP", "true".into()),
            ("AWS_REGION", "us-east-1".into()),
            ("AWS_ACCESS_KEY_ID", ACCESS_KEY.into()),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY.into()),
        ]
    }

    /// The keys of all objects in the bucket.
    pub async fn keys(&self) -> Vec<String> {
        self.try_keys().await.expect("a listing of the bucket")
    }

    async fn try_keys(&self) -> object_store::Result<Vec<String>> {
        self.client().list(None).map_ok(|object| object.location.to_string()).try_collect().await
    }

    fn client(&self) -> AmazonS3 {
        AmazonS3Builder::new()
            .with_endpoint(self.endpoint())
            .with_allow_http(true)
            .with_region("us-east-1")
            .with_access_key_id(ACCESS_KEY)
            .with_secret_access_key(SECRET_KEY)
            .with_bucket_name(Self::BUCKET)
            .build()
            .expect("an S3 client")
    }

    pub(crate) fn port(&self) -> u16 {
        self.port
    }

    fn endpoint(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    async fn wait_until_ready(&self) {
        let (client, url) = (http_client(), format!("{}/minio/health/cluster", self.endpoint()));
        eventually("MinIO", async || {
            client.get(&url).send().await.and_then(|answer| answer.error_for_status()).map_err(|e| e.to_string())?;
            self.try_keys().await.map_err(|error| error.to_string())
        })
        .await;
    }
}

fn launch(port: u16, data: &TempDir) -> Process {
    Process::spawn(
        command("minio")
            .args(["server", "--certs-dir", "certs", "--address", &format!("127.0.0.1:{port}")])
            .arg(data.path())
            .envs([("MINIO_ROOT_USER", ACCESS_KEY), ("MINIO_ROOT_PASSWORD", SECRET_KEY), ("HOME", ".")])
            .envs([("MINIO_BROWSER", "off"), ("MINIO_UPDATE", "off"), ("MINIO_CALLHOME_ENABLE", "off")])
            // Lets it use a folder on the system's own disk.
            .env("MINIO_CI_CD", "on"),
    )
}
