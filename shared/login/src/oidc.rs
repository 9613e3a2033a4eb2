//! Any provider of OpenID Connect.
//!
//! Its description and keys are fetched for each half of each login. Logins are rare, and so a new key counts at
//! once, and a provider that is down is noticed before the browser is sent there.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use openidconnect::{
    AdditionalClaims, AuthType, AuthorizationCode, ClaimsVerificationError, ClientId, ClientSecret, DiscoveryError,
    EndpointMaybeSet, EndpointNotSet, EndpointSet, IssuerUrl, OAuth2TokenResponse, RedirectUrl, Scope,
    SubjectIdentifier, TokenResponse, UserInfoClaims, UserInfoError,
    core::{
        CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim, CoreProviderMetadata,
        CoreTokenResponse,
    },
};
use reqwest::Url;
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    failure::Failure,
    http::Http,
    person::{Person, check_issuer},
    ticket::Ticket,
};

/// The claims that may give a username, best first.
const USERNAMES: [&str; 4] = ["preferred_username", "nickname", "name", "email"];

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;
type Claims = Map<String, Value>;

pub struct Oidc {
    pub issuer: IssuerUrl,
    pub id: ClientId,
    pub secret: Option<ClientSecret>,
    pub back: RedirectUrl,
    /// Asked for besides the usual ones.
    pub scopes: Vec<String>,
    pub groups_claim: String,
    pub http: Http,
}

/// The claims that the standard does not name.
#[derive(Debug, Serialize, Deserialize)]
struct Others {
    #[serde(flatten)]
    claims: Claims,
}

impl AdditionalClaims for Others {}

impl Oidc {
    pub async fn discover(&self) -> Result<CoreProviderMetadata, DiscoveryError<Failure>> {
        CoreProviderMetadata::discover_async(self.issuer.clone(), &self.http).await
    }

    pub async fn begin(&self, ticket: &Ticket) -> Result<Url, Failure> {
        let metadata = self.discover().await.map_err(undiscovered)?;
        self.http.check(metadata.authorization_endpoint().url())?;
        // Some providers send groups only for this scope, and others refuse a scope that they do not know.
        let has_groups = metadata.scopes_supported().is_some_and(|all| all.iter().any(|it| it.as_str() == "groups"));
        let usual = [("profile", true), ("groups", has_groups), ("email", self.groups_claim == "email")];
        let usual = usual.into_iter().filter(|(_, applies)| *applies).map(|(scope, _)| scope.to_owned());
        let mut scopes: Vec<_> = usual.chain(self.scopes.clone()).filter(|scope| scope != "openid").collect();
        scopes.sort();
        scopes.dedup();

        let (client, state, nonce) = (self.client(metadata), ticket.state(), ticket.nonce());
        let request = client.authorize_url(CoreAuthenticationFlow::AuthorizationCode, || state, || nonce);
        Ok(request.set_pkce_challenge(ticket.challenge()).add_scopes(scopes.into_iter().map(Scope::new)).url().0)
    }

    pub async fn finish(&self, ticket: &Ticket, code: String, issuer: Option<&str>) -> Result<Person, Failure> {
        check_issuer(issuer, self.issuer.as_str())?;
        let client = self.client(self.discover().await.map_err(undiscovered)?);
        let request = client.exchange_code(AuthorizationCode::new(code));
        let request = request.map_err(|_| Failure::provider("it has no token endpoint"))?;
        let request = request.set_pkce_verifier(ticket.verifier());
        let tokens = request.request_async(&self.http).await.map_err(Failure::of_exchange)?;
        let (subject, signed) = self.verify(&client, &tokens, ticket)?;
        // A subject is unique only at its issuer, and may be long or an email address.
        let hash = digest(&SHA256, format!("{}\n{}", self.issuer.as_str(), subject.as_str()).as_bytes());
        let account = hash.as_ref()[..10].iter().map(|byte| format!("{byte:02x}")).collect();

        // Many providers keep the ID token small, and tell the rest when they are asked.
        let mut asked = Claims::new();
        if (groups(&signed, &self.groups_claim).is_none() || username(&signed).is_none())
            && let Ok(request) = client.user_info(tokens.access_token().clone(), Some(subject))
        {
            let answer: UserInfoClaims<Others, CoreGenderClaim> =
                request.request_async(&self.http).await.map_err(|error| match error {
                    UserInfoError::Request(failure) => failure,
                    _ => Failure::provider("its UserInfo endpoint gave no valid answer about who logged in"),
                })?;
            asked = serde_json::to_value(answer).and_then(serde_json::from_value).unwrap_or_default();
        }
        let claim = &self.groups_claim;
        let none = || {
            format!("the provider gives you no `{claim}`{}", if claim == "email" { " that is verified" } else { "" })
        };
        Ok(Person {
            username: username(&signed).or(username(&asked)).unwrap_or_default().into(),
            account,
            groups: groups(&signed, claim).or_else(|| groups(&asked, claim)).ok_or_else(none),
        })
    }

    fn client(&self, metadata: CoreProviderMetadata) -> Client {
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
        CoreClient::from_provider_metadata(metadata, self.id.clone(), self.secret.clone())
            .set_redirect_uri(self.back.clone())
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
    }

    /// The subject and all claims of the ID token, if it is signed by the provider, for this client and this login.
    fn verify(
        &self,
        client: &Client,
        tokens: &CoreTokenResponse,
        ticket: &Ticket,
    ) -> Result<(SubjectIdentifier, Claims), Failure> {
        let token = tokens.id_token().ok_or_else(|| Failure::provider("it sent no ID token"))?;
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let claims = token.claims(&verifier, &ticket.nonce()).map_err(|error| match error {
            ClaimsVerificationError::InvalidNonce(_) => Failure::Stale("the provider's answer is of another login"),
            error => Failure::provider(format!("its ID token is not valid: {error}")),
        })?;
        // A token for several audiences has to say that it was issued to this one.
        if claims.authorized_party().map_or(claims.audiences().len() > 1, |party| *party != self.id) {
            return Err(Failure::provider("its ID token was issued to another client"));
        }
        let payload = token.to_string().split('.').nth(1).and_then(|payload| URL_SAFE_NO_PAD.decode(payload).ok());
        let all = payload.and_then(|payload| serde_json::from_slice(&payload).ok());
        Ok((claims.subject().clone(), all.unwrap_or_default()))
    }
}

pub fn undiscovered(error: DiscoveryError<Failure>) -> Failure {
    match error {
        DiscoveryError::Request(failure) => failure,
        DiscoveryError::Parse(error) => {
            Failure::provider(format!("its description or its keys cannot be read at `{}`", error.path()))
        }
        error => Failure::provider(format!("its description cannot be used: {error}")),
    }
}

fn username(claims: &Claims) -> Option<&str> {
    let mut names = USERNAMES.iter().filter_map(|claim| claims.get(*claim)?.as_str());
    names.find(|name| name.contains(|it: char| it.is_ascii_alphanumeric()))
}

/// The groups in a claim, which is named in full or by a path such as `realm_access.roles`.
fn groups(claims: &Claims, claim: &str) -> Option<Vec<String>> {
    // Anyone can enter another's address.
    if claim == "email" && claims.get("email_verified") != Some(&Value::Bool(true)) {
        return None;
    }
    let nested = || {
        let mut path = claim.split('.');
        let first = claims.get(path.next()?)?;
        path.try_fold(first, |value, key| value.get(key))
    };
    match claims.get(claim).or_else(nested)? {
        Value::String(group) => Some(vec![group.clone()]),
        Value::Array(groups) => Some(groups.iter().filter_map(Value::as_str).map(String::from).collect()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn groups_are_found_by_name_or_path_and_an_address_counts_only_if_verified() {
        let mut claims: Claims = serde_json::from_value(json!({
            "groups": ["a", 1, "b"],
            "realm_access": {"roles": ["c"]},
            "https://example.org/roles": "d",
            "email": "ada@example.org",
        }))
        .unwrap();
        for (claim, expected) in [
            ("groups", Some("a b")),
            ("realm_access.roles", Some("c")),
            ("https://example.org/roles", Some("d")),
            ("realm_access", None),
            ("email", None),
        ] {
            assert_eq!(groups(&claims, claim).map(|it| it.join(" ")).as_deref(), expected, "{claim}");
        }
        claims.insert("email_verified".into(), true.into());
        assert_eq!(groups(&claims, "email"), Some(vec!["ada@example.org".to_owned()]));
    }
}
