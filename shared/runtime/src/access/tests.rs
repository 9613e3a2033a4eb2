//! Tokens, scopes and origins, without a server.

use axum::http::HeaderValue;
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use futures_util::FutureExt;
use spoor_privacy::{TokenDirective, Tokens};

use super::*;

const LIVE: &str = "/v1/live";

fn secret(name: &str) -> Secret {
    Secret::new(&name.repeat(16)).unwrap()
}

fn claims(scopes: &[Scope]) -> Claims {
    Claims { id: "t1".into(), expires_s: Some(100), ..Claims::new(scopes.into()) }
}

fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
    pairs.iter().map(|(name, value)| (name.parse().unwrap(), HeaderValue::from_str(value).unwrap())).collect()
}

fn grant(access: &Access, headers: &HeaderMap, route: &str, now_ms: i64) -> Result<Grant, Refusal> {
    admit(&Arc::new(access.clone()), identify(access, headers)?, route, scopes_for_request(route, true), now_ms)
        .now_or_never()
        .unwrap()
}

fn bearing(access: &Access, token: &str, route: &str, now_ms: i64) -> Result<Grant, Refusal> {
    grant(access, &headers(&[("authorization", &format!("Bearer {token}"))]), route, now_ms)
}

fn refusal(access: &Access, token: &str, now_ms: i64) -> Option<Refusal> {
    bearing(access, token, spoor_api::access::PATH, now_ms).err()
}

fn guarded() -> Access {
    let access = Access { secrets: vec![secret("new"), secret("old")], ..Access::default() };
    access.tokens.learn(&Tokens::default());
    access
}

fn after(access: Access, directive: TokenDirective) -> Access {
    let mut tokens = Tokens::default();
    tokens.apply(directive);
    access.tokens.learn(&tokens);
    access
}

fn revoke_id() -> TokenDirective {
    TokenDirective::RevokeId { id: "t1".into(), revoked_ms: 0 }
}

#[test]
fn a_token_and_its_shares_count_until_it_expires_is_revoked_or_its_secret_is_retired() {
    let token = secret("old").sign(Claims { name: Some("Ada".into()), ..claims(&[Scope::History]) });
    let (instance, surface) = ("1".parse().unwrap(), "nauvis".parse().unwrap());
    let share = Share { instance, surface, x: 0.0, y: 0.0, radius: 9.0, from_ms: 0, to_ms: 1 };
    let (shared, link) = bearing(&guarded(), &token, "/v1/paths", 0).unwrap().delegate(share, 200).unwrap();
    for (token, id) in [(token, "t1".to_owned()), (link, shared.id)] {
        assert_eq!(refusal(&guarded(), &token, 99_999), None);
        assert_eq!(refusal(&guarded(), &token, 100_000), Some(Refusal::Expired(id.clone())));
        for revoked in [
            Access { revoked: ["t1".into()].into(), ..guarded() },
            after(guarded(), revoke_id()),
            after(guarded(), TokenDirective::RevokeName { name: Tokens::key("ada"), revoked_ms: i64::MAX }),
        ] {
            // A copy of the directives from before takes nothing back.
            revoked.tokens.learn(&Tokens::default());
            assert_eq!(refusal(&revoked, &token, 0), Some(Refusal::Revoked(id.clone())));
        }
        let rotated = Access { secrets: vec![secret("new")], ..guarded() };
        assert_eq!(refusal(&rotated, &token, 0), Some(Refusal::Invalid));
    }
}

#[test]
fn a_changed_cut_or_unsigned_token_is_not_valid_and_neither_is_a_note() {
    let (live, admin) = (secret("new").sign(claims(&[Scope::Live])), secret("own").sign(claims(&[Scope::Admin])));
    let (live_parts, admin_parts): (Vec<_>, Vec<_>) = (live.split('.').collect(), admin.split('.').collect());
    let swapped = [live_parts[0], admin_parts[1], live_parts[2]].join(".");
    let unsigned = format!("{}.{}.", URL_SAFE_NO_PAD.encode(r#"{"alg":"none"}"#), admin_parts[1]);
    let note = secret("new").note(claims(&[Scope::Live]));
    for token in [&swapped, &unsigned, &admin, &note, &live[..live.len() - 1], "..", "x"] {
        assert_eq!(refusal(&guarded(), token, 0), Some(Refusal::Invalid), "{token}");
    }
}

#[test]
fn admin_and_moderate_may_read_but_not_post_and_only_admin_may_erase() {
    let routes = ["/v1/events", LIVE, "/v1/actions", "/v1/players/{player}/privacy", "/v1/players/{player}"];
    for (scope, erases) in [(Scope::Moderate, false), (Scope::Admin, true)] {
        let token = secret("new").sign(claims(&[scope]));
        assert_eq!(
            routes.map(|route| bearing(&guarded(), &token, route, 0).is_ok()),
            [false, true, true, true, erases]
        );
    }
}

#[test]
fn an_anonymous_scope_needs_no_token_but_a_bad_one_is_still_refused() {
    let access = Access { anonymous: vec![Scope::Live], ..guarded() };
    assert!(grant(&access, &headers(&[("authorization", "Basic cHJveHk=")]), LIVE, 0).is_ok());
    assert_eq!(grant(&access, &headers(&[]), "/v1/paths", 0).err(), Some(Refusal::Missing));
    assert_eq!(refusal(&access, "x", 0), Some(Refusal::Invalid));
}

#[test]
fn a_scope_reaches_as_far_as_the_token_or_the_public_that_has_it() {
    let limit = |id: &str| Reach::limit(&[id.parse().unwrap()]);
    let (public_delay, public_instances) = (Duration::from_secs(60), limit("1"));
    let access = Access { anonymous: vec![Scope::History], public_delay, public_instances, ..guarded() };
    let reaches = |scope| {
        let token = secret("new").sign(Claims { instances: vec!["2".parse().unwrap()], ..claims(&[scope]) });
        let grant = bearing(&access, &token, "/v1/paths", 0).unwrap();
        [Scope::Live, Scope::History].map(|scope| grant.reach(scope))
    };
    let public = Reach { instances: limit("1"), delay: public_delay, cameras: false, hidden: false };
    let own = |hidden| Reach { instances: limit("2"), hidden, ..Reach::ALL };
    assert_eq!(reaches(Scope::Ingest), [Reach::none(), public.clone()]);
    assert_eq!(reaches(Scope::Live), [own(false), public]);
    assert_eq!(reaches(Scope::Moderate), [own(true), own(true)]);
}

#[tokio::test]
async fn no_token_counts_before_the_revocations_are_known() {
    let access = Access { secrets: vec![secret("new")], ..Access::default() };
    let claims = claims(&[Scope::Live]);
    let mut checking = Box::pin(access.check(&claims, 0));
    assert_eq!(checking.as_mut().now_or_never(), None);
    after(access.clone(), revoke_id());
    assert_eq!(checking.await, Err(Refusal::Revoked("t1".into())));
}

#[tokio::test]
async fn a_streamed_answer_breaks_off_when_its_token_is_revoked_and_otherwise_ends_well() {
    let access = guarded();
    let grant = bearing(&access, &secret("new").sign(claims(&[Scope::Live])), LIVE, 0).unwrap();
    let body = |chunks| {
        let chunks = stream::repeat_with(|| io::Result::Ok("chunk")).take(chunks);
        until_revoked(Body::from_stream(chunks), grant.clone()).into_data_stream()
    };
    assert!(matches!(&body(2).collect::<Vec<_>>().await[..], [Ok(_), Ok(_)]));
    let mut long = body(9);
    assert!(long.next().await.unwrap().is_ok());
    after(access, revoke_id());
    assert!(matches!(&long.collect::<Vec<_>>().await[..], [Err(_)]));
}

#[test]
fn the_open_mode_admits_programs_and_its_own_pages_only() {
    for (host, origin, expected) in [
        ("127.0.0.1:8420", None, Ok(())),
        ("[::1]:8420", Some("http://[::1]:8420"), Ok(())),
        ("LOCALHOST", Some("https://localhost"), Ok(())),
        ("127.0.0.1:8420", Some("http://127.0.0.1:9000"), Err(Refusal::Origin)),
        ("127.0.0.1:8420", Some("null"), Err(Refusal::Origin)),
        ("site.example:8420", Some("http://site.example:8420"), Err(Refusal::Host)),
        ("127.0.0.1.site.example", None, Err(Refusal::Host)),
    ] {
        let pairs: Vec<_> = [("host", host)].into_iter().chain(origin.map(|origin| ("origin", origin))).collect();
        let admitted = grant(&Access::default(), &headers(&pairs), "/v1/players/{player}", 0);
        assert_eq!(admitted.map(drop), expected, "{pairs:?}");
    }
}

#[test]
fn a_short_secret_is_refused_and_none_is_ever_printed() {
    assert_eq!(Secret::new("  fifteen-letters\n").err(), Some(WeakSecret));
    assert_eq!(format!("{:?}", secret("new")), "Secret(..)");
}
