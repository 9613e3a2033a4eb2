//! The flags of delivery.

use std::str::FromStr;

use ipnet::IpNet;
use spoor_runtime::units;
use url::Url;

/// Where webhooks may be.
#[derive(Debug, Clone, clap::Args)]
#[group(skip)]
pub struct Config {
    /// Networks that zones' webhooks may be in, besides the public internet
    #[arg(long, value_name = "CIDR,…", value_delimiter = ',', value_parser = units::network)]
    pub webhook_allow: Vec<Option<IpNet>>,
}

/// The address at which people open the map. Links are sent to others, so it holds no password.
#[derive(Debug, Clone)]
pub struct MapUrl(Url);

impl MapUrl {
    /// It ends in a slash, since the page finds its files relative to its address.
    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }
}

impl FromStr for MapUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut url = units::bare_url(text.trim())?;
        if !url.path().ends_with('/') {
            url.set_path(&format!("{}/", url.path()));
        }
        Ok(Self(url))
    }
}
