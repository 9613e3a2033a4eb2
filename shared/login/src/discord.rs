//! Discord, which has OAuth 2 and tells a member's roles through its own API.

use oauth2::{
    AccessToken, AuthUrl, AuthorizationCode, ClientId, ClientSecret, EndpointNotSet, EndpointSet, RedirectUrl, Scope,
    TokenResponse, TokenUrl,
    basic::BasicClient,
    http::{Request, StatusCode, header},
};
use reqwest::Url;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    failure::Failure,
    http::Http,
    person::{Person, check_issuer},
    ticket::Ticket,
};

/// Who someone is, and their roles in a server. Neither tells their email address or lists their other servers.
const SCOPES: [&str; 2] = ["identify", "guilds.members.read"];

pub struct Discord {
    client: BasicClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>,
    http: Http,
    origin: String,
    /// The id of the community's server.
    guild: String,
}

#[derive(Deserialize)]
struct User {
    id: String,
    username: String,
}

#[derive(Deserialize)]
struct Member {
    roles: Vec<String>,
    /// They have joined, but have not passed the server's screening.
    #[serde(default)]
    pending: bool,
}

/// Whether this is written as Discord writes its ids.
pub fn is_id(text: &str) -> bool {
    text.parse::<u64>().is_ok_and(|id| id.to_string() == text)
}

impl Discord {
    pub fn new(
        home: &Url,
        id: ClientId,
        secret: ClientSecret,
        guild: String,
        back: RedirectUrl,
    ) -> Result<Self, String> {
        // Discord may block a request whose agent has another form.
        let agent = format!("DiscordBot ({}, {})", back.url(), env!("CARGO_PKG_VERSION"));
        let http = Http::new(home, &agent)?;
        let at = |path: &str| home.join(path).map_err(|error| error.to_string());
        let client = BasicClient::new(id)
            .set_client_secret(secret)
            .set_auth_uri(AuthUrl::from_url(at("/oauth2/authorize")?))
            .set_token_uri(TokenUrl::from_url(at("/api/oauth2/token")?))
            .set_redirect_uri(back);
        Ok(Self { client, http, origin: home.origin().ascii_serialization(), guild })
    }

    pub fn begin(&self, ticket: &Ticket) -> Url {
        let request = self.client.authorize_url(|| ticket.state()).set_pkce_challenge(ticket.challenge());
        request.add_scopes(SCOPES.map(|scope| Scope::new(scope.into()))).url().0
    }

    pub async fn finish(&self, ticket: &Ticket, code: String, issuer: Option<&str>) -> Result<Person, Failure> {
        check_issuer(issuer, &self.origin)?;
        let request = self.client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(ticket.verifier());
        let tokens = request.request_async(&self.http).await.map_err(Failure::of_exchange)?;
        let token = tokens.access_token();

        let user = self.get::<User>("/users/@me", token).await?.filter(|user| is_id(&user.id));
        let user = user.ok_or_else(|| Failure::provider("it does not say who logged in"))?;
        let groups = match self.get::<Member>(&format!("/users/@me/guilds/{}/member", self.guild), token).await? {
            None => Err("you are not a member of this community's Discord server".into()),
            Some(Member { pending: true, .. }) => Err("you have not accepted the Discord server's rules yet".into()),
            // The role @everyone has the server's id, and is not listed.
            Some(Member { roles, .. }) => Ok([roles, vec![self.guild.clone()]].concat()),
        };
        Ok(Person { username: user.username, account: user.id, groups })
    }

    /// The answer of a route of the API, or none for a 404.
    async fn get<T: DeserializeOwned>(&self, route: &str, token: &AccessToken) -> Result<Option<T>, Failure> {
        let request = Request::get(format!("{}/api/v10{route}", self.origin));
        let request = request.header(header::AUTHORIZATION, format!("Bearer {}", token.secret())).body(Vec::new());
        let answer = self.http.send(request.map_err(|_| Failure::provider("its token cannot be used"))?).await?;
        let unreadable = |_| Failure::provider(format!("its answer to {route} cannot be read"));
        match answer.status() {
            StatusCode::OK => serde_json::from_slice(answer.body()).map(Some).map_err(unreadable),
            StatusCode::NOT_FOUND => Ok(None),
            status => Err(Failure::provider(format!("it answered {route} with {status}"))),
        }
    }
}
