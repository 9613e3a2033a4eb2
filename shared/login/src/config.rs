//! The flags that set logins up, and their checks.

use std::time::Duration;

use openidconnect::{ClientId, ClientSecret, IssuerUrl, RedirectUrl};
use reqwest::Url;
use spoor_runtime::{Access, units};

use crate::{
    discord::{self, Discord},
    http::Http,
    logins::{Logins, Protocol, Provider},
    oidc::Oidc,
    roles::Role,
};

/// People write these into their own profiles, so anyone could name a group there.
const SELF_CHOSEN: [&str; 6] = ["name", "nickname", "preferred_username", "given_name", "middle_name", "family_name"];

/// How people log in. It has no `Debug`, so that no log can get its secrets.
#[derive(clap::Args)]
#[command(next_help_heading = "Login")]
#[group(skip)]
pub struct Config {
    /// The address at which people open the map, for the links in alerts. Give it to each login provider as the redirect URI
    #[arg(long, value_name = "URL", hide_env_values = true)]
    map_url: Option<String>,
    /// How long a login lasts. Groups and roles are read only when it begins
    #[arg(long, value_name = "DURATION", default_value = "12h", value_parser = units::duration)]
    login_expires: Duration,
    /// The issuer of an OpenID Connect provider
    #[arg(long, value_name = "URL", hide_env_values = true)]
    oidc_issuer: Option<String>,
    /// Spoor's client id there
    #[arg(long, value_name = "ID")]
    oidc_client_id: Option<String>,
    /// Its client secret, unless it is a public client; prefer the variable
    #[arg(long, value_name = "SECRET", hide_env_values = true, allow_hyphen_values = true)]
    oidc_client_secret: Option<String>,
    /// What groups may do, as in 'staff=live,history;mods=moderate@1,2'. Nobody else gets in
    #[arg(long, value_name = "GROUP=SCOPE,…[@INSTANCE,…];…", value_delimiter = ';')]
    oidc_roles: Vec<String>,
    /// The claim that has a person's groups, or a path to it such as realm_access.roles
    #[arg(long, value_name = "CLAIM", default_value = "groups")]
    oidc_groups_claim: String,
    /// More scopes to ask the provider for, if it needs one to send that claim
    #[arg(long, value_name = "SCOPE,…", value_delimiter = ',')]
    oidc_scopes: Vec<String>,
    /// What the button calls the provider [default: the issuer's host]
    #[arg(long, value_name = "TEXT")]
    oidc_label: Option<String>,
    /// The client id of your application at Discord
    #[arg(long, value_name = "ID")]
    discord_client_id: Option<String>,
    /// Its client secret; prefer the variable
    #[arg(long, value_name = "SECRET", hide_env_values = true, allow_hyphen_values = true)]
    discord_client_secret: Option<String>,
    /// The id of your Discord server
    #[arg(long, value_name = "ID")]
    discord_guild: Option<String>,
    /// What its roles may do, by their ids, as in --oidc-roles. The server's own id stands for every member
    #[arg(long, value_name = "ROLE=SCOPE,…[@INSTANCE,…];…", value_delimiter = ';')]
    discord_roles: Vec<String>,
    /// Where Discord is, for tests
    #[arg(long, value_name = "URL", default_value = "https://discord.com", hide = true)]
    discord_url: String,
}

impl Config {
    /// As it was given, with or without a login.
    pub fn map_url(&self) -> Option<&str> {
        given(&self.map_url)
    }

    /// Checks the flags against each other and against the providers, or says what is wrong with them.
    pub async fn logins(&self, access: &Access) -> Result<Logins, String> {
        let has_oidc = any_given([&self.oidc_issuer, &self.oidc_client_id, &self.oidc_client_secret], &self.oidc_roles);
        let has_discord =
            any_given([&self.discord_client_id, &self.discord_client_secret, &self.discord_guild], &self.discord_roles);
        if !has_oidc && !has_discord {
            return Ok(Logins::default());
        }
        if access.is_open() {
            return Err("logins need SPOOR_AUTH_SECRET: it signs their tokens, and without it all is open".into());
        }
        if self.login_expires < Duration::from_secs(60) {
            return Err("--login-expires must be at least a minute".into());
        }
        let map_url = needed(&self.map_url, "--map-url")?;
        let mut back = address(map_url, "--map-url")?;
        // The page finds its files relative to its address.
        if !back.path().ends_with('/') {
            back.set_path(&format!("{}/", back.path()));
        }
        let back = RedirectUrl::from_url(back);
        let providers = [has_oidc.then(|| self.oidc(&back)), has_discord.then(|| self.discord(&back))];
        let providers = providers.into_iter().flatten().collect::<Result<_, _>>()?;
        let logins = Logins { providers, map_url: back.as_str().into(), lifetime: self.login_expires };
        logins.check().await?;
        tracing::info!(redirect_uri = logins.map_url, "logins are on");
        Ok(logins)
    }

    fn oidc(&self, back: &RedirectUrl) -> Result<Provider, String> {
        let issuer = needed(&self.oidc_issuer, "--oidc-issuer")?;
        let home = address(issuer, "--oidc-issuer")?;
        if home.path().contains("/.well-known/") {
            return Err("--oidc-issuer must end before /.well-known/".into());
        }
        let claim = self.oidc_groups_claim.trim();
        if claim.is_empty() || SELF_CHOSEN.contains(&claim) {
            return Err(format!(
                "--oidc-groups-claim must name a claim that people cannot set themselves, not `{claim}`"
            ));
        }
        let roles = roles(&self.oidc_roles, "--oidc-roles")?;
        let agent = concat!("spoor/", env!("CARGO_PKG_VERSION"));
        let oidc = Oidc {
            // As it was typed, since a slash at its end makes it another issuer.
            issuer: IssuerUrl::new(issuer.into()).map_err(|error| format!("--oidc-issuer: {error}"))?,
            id: ClientId::new(needed(&self.oidc_client_id, "--oidc-client-id")?.into()),
            secret: given(&self.oidc_client_secret).map(|secret| ClientSecret::new(secret.into())),
            back: back.clone(),
            scopes: self.oidc_scopes.iter().flat_map(|it| it.split_whitespace()).map(String::from).collect(),
            groups_claim: claim.into(),
            http: Http::new(&home, agent).map_err(|cause| format!("--oidc-issuer: {cause}"))?,
        };
        let label = given(&self.oidc_label).or(home.host_str()).unwrap_or(issuer);
        Ok(Provider::new(label, Protocol::Oidc(Box::new(oidc)), roles))
    }

    fn discord(&self, back: &RedirectUrl) -> Result<Provider, String> {
        let id = |text: &str, flag: &str| {
            let advice = "turn on Developer Mode in Discord, and copy ids from the right-click menu";
            let refusal = || format!("{flag} takes Discord's ids, which are numbers, and not names: {advice}");
            discord::is_id(text).then(|| text.to_owned()).ok_or_else(refusal)
        };
        let client_id = needed(&self.discord_client_id, "--discord-client-id")?;
        if !discord::is_id(client_id) {
            return Err("--discord-client-id must be the number on the application's OAuth2 page".into());
        }
        let secret = ClientSecret::new(needed(&self.discord_client_secret, "--discord-client-secret")?.into());
        let guild = id(needed(&self.discord_guild, "--discord-guild")?, "--discord-guild")?;
        let roles = roles(&self.discord_roles, "--discord-roles")?;
        roles.iter().try_for_each(|role| id(&role.group, "--discord-roles").map(drop))?;
        let home = address(&self.discord_url, "--discord-url")?;
        let discord = Discord::new(&home, ClientId::new(client_id.into()), secret, guild, back.clone());
        let discord = discord.map_err(|cause| format!("Discord's login: {cause}"))?;
        Ok(Provider::new("Discord", Protocol::Discord(Box::new(discord)), roles))
    }
}

/// An empty variable counts as none, and a secret from a file often ends in a line break.
fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn any_given(values: [&Option<String>; 3], roles: &[String]) -> bool {
    values.into_iter().any(|value| given(value).is_some()) || roles.iter().any(|role| !role.trim().is_empty())
}

fn needed<'a>(value: &'a Option<String>, flag: &str) -> Result<&'a str, String> {
    given(value).ok_or_else(|| format!("this login also needs {flag}; see docs/login.md"))
}

fn address(text: &str, flag: &str) -> Result<Url, String> {
    units::bare_url(text).map_err(|why| format!("{flag} {why}"))
}

fn roles(texts: &[String], flag: &str) -> Result<Vec<Role>, String> {
    let texts = texts.iter().map(|text| text.trim()).filter(|text| !text.is_empty());
    let roles = texts.map(|text| text.parse().map_err(|reason| format!("{flag} `{text}`: {reason}")));
    let roles = roles.collect::<Result<Vec<Role>, _>>()?;
    Some(roles).filter(|it| !it.is_empty()).ok_or_else(|| format!("this login also needs {flag}, or nobody gets in"))
}
