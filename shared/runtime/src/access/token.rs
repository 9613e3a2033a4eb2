//! Tokens: JSON Web Tokens signed with HMAC-SHA256.
//!
//! One algorithm is all that Spoor needs, and a token's header is never asked which to use. The general libraries
//! would bring a second cryptography stack beside the one that TLS already has.

use std::fmt;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use ring::hmac;
use serde::{Deserialize, Serialize};
use spoor_api::access::Scope;
use spoor_model::InstanceId;

const HEADER: &str = r#"{"alg":"HS256","typ":"JWT"}"#;

/// Keeps a token that was signed for something else with the same secret from being taken for ours.
const AUDIENCE: &str = "spoor";

/// The key that signs and checks tokens. It is never shown.
#[derive(Clone)]
pub struct Secret(hmac::Key);

/// A secret that could be guessed from one token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("must be at least {} characters long; make one with `openssl rand -hex 32`", Secret::MIN_BYTES)]
pub struct WeakSecret;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Claims {
    /// Its id, by which it is revoked and named in logs.
    #[serde(rename = "jti")]
    pub id: String,
    pub scopes: Vec<Scope>,
    /// The instances that it may post events for, or none for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instances: Vec<InstanceId>,
    /// The Unix second from which it is refused.
    #[serde(rename = "exp", default, skip_serializing_if = "Option::is_none")]
    pub expires_s: Option<i64>,
}

#[derive(Serialize, Deserialize)]
struct Payload {
    aud: String,
    #[serde(flatten)]
    claims: Claims,
}

impl Secret {
    const MIN_BYTES: usize = 16;

    /// White space around it is ignored, since a secret from a file often ends in a line break.
    pub fn new(text: &str) -> Result<Self, WeakSecret> {
        let bytes = text.trim().as_bytes();
        if bytes.len() < Self::MIN_BYTES { Err(WeakSecret) } else { Ok(Self(hmac::Key::new(hmac::HMAC_SHA256, bytes))) }
    }

    pub fn sign(&self, claims: Claims) -> String {
        let payload = serde_json::json!(Payload { aud: AUDIENCE.into(), claims }).to_string();
        let signed = format!("{}.{}", URL_SAFE_NO_PAD.encode(HEADER), URL_SAFE_NO_PAD.encode(payload));
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(hmac::sign(&self.0, signed.as_bytes())))
    }

    /// What a token says, if this secret signed it. Nothing of it is parsed before that is known.
    pub(super) fn verify(&self, token: &str) -> Option<Claims> {
        let (signed, signature) = token.rsplit_once('.')?;
        hmac::verify(&self.0, signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).ok()?).ok()?;
        let payload: Payload = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(signed.split_once('.')?.1).ok()?).ok()?;
        (payload.aud == AUDIENCE).then_some(payload.claims)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
