//! Tokens: JSON Web Tokens signed with HMAC-SHA256.
//!
//! One algorithm is all that Spoor needs, and a token's header is never asked which to use. The general libraries
//! would bring a second cryptography stack beside the one that TLS already has.

use std::fmt;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use ring::hmac;
use serde::{Deserialize, Serialize};

use super::claims::Claims;

const HEADER: &str = r#"{"alg":"HS256","typ":"JWT"}"#;

/// Keeps a token that was signed for something else with the same secret from being taken for ours.
const AUDIENCE: &str = "spoor";
const NOTE_AUDIENCE: &str = "spoor-note";

/// A masked name is padded to a multiple of this, since its length would tell one moderator from another.
const MASKED_BYTES: usize = 64;

/// The key that signs and checks tokens. It is never shown.
#[derive(Clone)]
pub struct Secret(hmac::Key);

/// A secret that could be guessed from one token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("must be at least {} characters long; make one with `openssl rand -hex 32`", Secret::MIN_BYTES)]
pub struct WeakSecret;

#[derive(Serialize, Deserialize)]
struct Payload {
    aud: String,
    /// The name of a share's maker, masked. Anyone can read a token, and a share's goes to the player who was banned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    by: Option<String>,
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

    /// Whether a text is this secret.
    pub(crate) fn is(&self, text: &str) -> bool {
        Self::new(text).is_ok_and(|other| hmac::verify(&self.0, b"", hmac::sign(&other.0, b"").as_ref()).is_ok())
    }

    pub fn sign(&self, claims: Claims) -> String {
        self.seal(AUDIENCE, claims)
    }

    /// Proof that a token with these claims was made with this secret. It lets nobody in, so it can be kept in a file.
    pub fn note(&self, claims: Claims) -> String {
        self.seal(NOTE_AUDIENCE, claims)
    }

    /// What a token says, if this secret signed it.
    pub fn verify(&self, token: &str) -> Option<Claims> {
        self.open(AUDIENCE, token)
    }

    /// The same for a [note](Self::note).
    pub fn read_note(&self, note: &str) -> Option<Claims> {
        self.open(NOTE_AUDIENCE, note)
    }

    fn seal(&self, audience: &str, mut claims: Claims) -> String {
        let name = claims.maker.as_mut().and_then(|maker| maker.name.take());
        let by = name.map(String::into_bytes).map(|mut name| {
            name.resize(name.len().next_multiple_of(MASKED_BYTES), 0);
            URL_SAFE_NO_PAD.encode(self.masked(&claims.id, name))
        });
        let payload = serde_json::json!(Payload { aud: audience.into(), by, claims }).to_string();
        let signed = format!("{}.{}", URL_SAFE_NO_PAD.encode(HEADER), URL_SAFE_NO_PAD.encode(payload));
        format!("{signed}.{}", URL_SAFE_NO_PAD.encode(hmac::sign(&self.0, signed.as_bytes())))
    }

    /// Nothing is parsed before the signature is known to be good.
    fn open(&self, audience: &str, token: &str) -> Option<Claims> {
        let (signed, signature) = token.rsplit_once('.')?;
        hmac::verify(&self.0, signed.as_bytes(), &URL_SAFE_NO_PAD.decode(signature).ok()?).ok()?;
        let payload: Payload = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(signed.split_once('.')?.1).ok()?).ok()?;
        let Payload { aud, by, mut claims } = payload;
        if let (Some(by), Some(maker)) = (by, &mut claims.maker) {
            let name = String::from_utf8(self.masked(&claims.id, URL_SAFE_NO_PAD.decode(by).ok()?)).ok()?;
            maker.name = Some(name.trim_end_matches('\0').into());
        }
        (aud == audience).then_some(claims)
    }

    /// Masks or unmasks, with HMAC in counter mode. A token's id is its nonce, and its signature covers the result.
    /// What is signed here has no dot, so no part of a mask is the signature of a token.
    fn masked(&self, id: &str, mut bytes: Vec<u8>) -> Vec<u8> {
        let id = URL_SAFE_NO_PAD.encode(id);
        for (nth, block) in bytes.chunks_mut(ring::digest::SHA256_OUTPUT_LEN).enumerate() {
            let mask = hmac::sign(&self.0, format!("mask {id} {nth}").as_bytes());
            block.iter_mut().zip(mask.as_ref()).for_each(|(byte, mask)| *byte ^= mask);
        }
        bytes
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
