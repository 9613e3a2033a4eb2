//! How a service proves itself to NATS, and checks NATS's certificate. No error here repeats a secret.

use std::path::PathBuf;

use async_nats::{ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;

use crate::BusError;

/// The files for a NATS that asks for credentials or speaks TLS. A password or a token goes in the URL.
#[derive(Debug, Clone, Default)]
pub struct Credentials {
    /// A `.creds` file with a user's JWT and seed.
    pub creds: Option<PathBuf>,
    /// The authority that signed the servers' certificates, in PEM. Giving it requires TLS.
    pub tls_ca: Option<PathBuf>,
    /// A client certificate and its key, in PEM. Giving them requires TLS.
    pub tls_identity: Option<(PathBuf, PathBuf)>,
}

impl Credentials {
    pub(crate) async fn options(&self, servers: &[ServerAddr]) -> Result<ConnectOptions, BusError> {
        let mut options = ConnectOptions::new();
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        match servers.iter().find_map(|server| Some((server.username()?, server.password()))) {
            Some((user, Some(password))) => options = options.user_and_password(decoded(user), decoded(password)),
            Some((token, None)) => options = options.token(decoded(token)),
            None => {}
        }
        if let Some(path) = &self.creds {
            options = options.credentials_file(path).await.map_err(|error| unusable(path, error.kind()))?;
        }
        if let Some(path) = &self.tls_ca {
            options = options.add_root_certificates(readable(path)?).require_tls(true);
        }
        if let Some((certificate, key)) = &self.tls_identity {
            options = options.add_client_certificate(readable(certificate)?, readable(key)?).require_tls(true);
        }
        Ok(options)
    }
}

/// The client reads these files each time it connects, and would report a missing one as an outage.
fn readable(path: &PathBuf) -> Result<PathBuf, BusError> {
    std::fs::File::open(path).map(|_| path.clone()).map_err(|error| unusable(path, error.kind()))
}

fn unusable(path: &std::path::Path, kind: std::io::ErrorKind) -> BusError {
    BusError::Misconfigured(format!("cannot use {} for NATS: {kind}", path.display()))
}
