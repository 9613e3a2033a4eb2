//! Where a zone's alerts are sent.

use std::{fmt, net::IpAddr};

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};
use url::{Host, Url};

use crate::ZoneError;

const MAX_URL_BYTES: usize = 2048;

/// The form of a webhook's messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, EnumString, IntoStaticStr)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Format {
    Discord,
    Json,
}

/// Its URL is a secret, which `Debug` and the errors leave out. It is serialised in full, so no answer may hold one.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Webhook {
    url: String,
    format: Format,
}

impl Webhook {
    /// Without a format, Discord's own addresses get Discord's, and others JSON. Whether the address is public can only be
    /// judged when it is connected to.
    pub fn new(url: &str, format: Option<&str>) -> Result<Self, ZoneError> {
        let bad = |why: &dyn fmt::Display| ZoneError::new("webhook.url", why);
        if url.len() > MAX_URL_BYTES {
            return Err(bad(&format_args!("must be at most {MAX_URL_BYTES} bytes long")));
        }
        // The parser would drop or escape these, and so make another address of a slip in pasting.
        if url.trim().contains(|letter: char| letter.is_whitespace() || letter.is_control()) {
            return Err(bad(&"must not contain spaces or control characters"));
        }
        let url = Url::parse(url.trim())
            .map_err(|error| bad(&format_args!("must be a URL that starts with https:// or http:// ({error})")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(bad(&"must start with https:// or http://"));
        }
        let is_discord = |host: &str| ["discord.com", "discordapp.com"].iter().any(|own| is_within(host, own));
        let format = match format {
            Some(text) => text.parse().map_err(|_| ZoneError::new("webhook.format", "must be discord or json"))?,
            None if url.host_str().is_some_and(is_discord) => Format::Discord,
            None => Format::Json,
        };
        Ok(Self { url: url.into(), format })
    }

    /// An `http` or `https` URL with a host.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Its host, if that is an address and not a name.
    pub fn address(&self) -> Option<IpAddr> {
        match Url::parse(&self.url).ok()?.host()? {
            Host::Domain(_) => None,
            Host::Ipv4(address) => Some(address.into()),
            Host::Ipv6(address) => Some(address.into()),
        }
    }

    pub fn format(&self) -> Format {
        self.format
    }
}

impl Format {
    /// How JSON spells it.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhook").field("format", &self.format).finish_non_exhaustive()
    }
}

fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
