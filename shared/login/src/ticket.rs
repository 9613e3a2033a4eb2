//! The one secret of a login, which the page keeps while the browser is at the provider.
//!
//! The state, the nonce and the PKCE verifier are hashes of it. Someone who sees the addresses of a login learns
//! nothing of the ticket, and so cannot use its code. Someone who sends a victim their own code cannot make the state
//! fit the victim's ticket.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use oauth2::{CsrfToken, PkceCodeChallenge, PkceCodeVerifier};
use openidconnect::Nonce;
use ring::digest::{SHA256, digest};

use crate::failure::Failure;

pub struct Ticket {
    /// It is hashed too, so that a login cannot begin at one provider and end at another.
    provider: &'static str,
    pub secret: String,
}

impl Ticket {
    pub fn new(provider: &'static str) -> Self {
        Self { provider, secret: URL_SAFE_NO_PAD.encode(rand::random::<[u8; 32]>()) }
    }

    /// The ticket of a browser that is back, if `state` was made from it.
    pub fn returned(provider: &'static str, secret: String, state: &str) -> Result<Self, Failure> {
        let ticket = Self { provider, secret };
        if ticket.state().secret() == state { Ok(ticket) } else { Err(Failure::Stale("this login began elsewhere")) }
    }

    pub fn state(&self) -> CsrfToken {
        CsrfToken::new(self.derive("state"))
    }

    pub fn nonce(&self) -> Nonce {
        Nonce::new(self.derive("nonce"))
    }

    pub fn verifier(&self) -> PkceCodeVerifier {
        PkceCodeVerifier::new(self.derive("verifier"))
    }

    pub fn challenge(&self) -> PkceCodeChallenge {
        PkceCodeChallenge::from_code_verifier_sha256(&self.verifier())
    }

    /// It has 43 characters, the fewest that a verifier may have.
    fn derive(&self, purpose: &str) -> String {
        let text = format!("spoor login\n{purpose}\n{}\n{}", self.provider, self.secret);
        URL_SAFE_NO_PAD.encode(digest(&SHA256, text.as_bytes()))
    }
}
