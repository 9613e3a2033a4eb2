//! The names in a request. They are read in front of every route, so that each takes them in the same ways.

use std::{str::FromStr, sync::Arc};

use axum::{
    extract::{
        MatchedPath, Path, RawPathParams, Request, State,
        rejection::{PathRejection, RawPathParamsRejection},
    },
    http::Method,
};
use spoor_api::{
    ELSEWHERE,
    access::{Scope, scopes_for},
    revisions, tags,
};
use spoor_model::{InstanceId, NameError, PlayerId, Surface};
use spoor_runtime::{Grant, Params, Problem};

use super::service::Service;
use crate::reading::{Audience, Reader};

/// What a path holds besides players, instances and surfaces.
pub type Names<T> = Result<Path<T>, PathRejection>;

pub fn names<T>(path: Names<T>) -> Result<T, Problem> {
    path.map(|Path(names)| names).map_err(|rejection| Problem::bad_request(rejection.body_text()))
}

/// Checks one of them. `what` begins the error's sentence.
pub fn name<T: FromStr<Err = NameError>>(what: &str, text: &str) -> Result<T, Problem> {
    text.parse().map_err(|error| Problem::bad_request(format_args!("the {what} {error}")))
}

/// What a route's path names.
#[derive(Debug, Clone, Default)]
pub struct InPath {
    pub player: Option<PlayerId>,
    pub instance: Option<InstanceId>,
    pub surface: Option<Surface>,
}

impl InPath {
    pub fn player(&self) -> PlayerId {
        self.player.clone().expect("the route's path has a player")
    }

    pub fn place(&self) -> (InstanceId, Surface) {
        self.instance.clone().zip(self.surface.clone()).expect("the route's path has an instance and a surface")
    }
}

/// The middleware. It opens the caller's reader, reads the path's names, and turns an instance's display name into its
/// id wherever it stands. An instance that the caller may not see is refused here, whatever the route.
pub async fn resolve(
    State(service): State<Arc<Service>>,
    path: Result<RawPathParams, RawPathParamsRejection>,
    mut request: Request,
) -> Result<Request, Problem> {
    // A route that needs no scope has no grant, and reads nothing.
    let Some(grant) = request.extensions().get::<Grant>().cloned() else { return Ok(request) };
    // A share gets no reader, so no ordinary handler can answer it.
    if grant.share().is_some() {
        return Ok(request);
    }
    let path = path.map_err(|rejection| Problem::bad_request(rejection.body_text()))?;
    let (mut params, mut in_path) = (Params::parse(request.uri().query().unwrap_or_default())?, InPath::default());
    let route = request.extensions().get::<MatchedPath>().map_or("", MatchedPath::as_str);
    let audience = Audience::of(&grant, scope_for(&grant, route, &mut params));
    let (reader, erases) = (service.history.reader(audience), request.method() == Method::DELETE);
    for (what, text) in &path {
        let mut text = || (text == ELSEWHERE).then(|| params.remove(what)).flatten().unwrap_or_else(|| text.to_owned());
        match what {
            "player" => in_path.player = Some(name(what, &text())?),
            "instance" => in_path.instance = Some(id_for(&reader, name(what, &text())?, erases).await?),
            "surface" => in_path.surface = Some(name(what, &text())?),
            _ => {}
        }
    }
    // What is wrong with a parameter is for the route to say.
    if let Some(text) = params.value_mut("instance")
        && let Ok(given) = text.parse()
    {
        *text = id_for(&reader, given, erases).await?.to_string();
    }
    request.extensions_mut().insert(params);
    request.extensions_mut().insert(in_path);
    request.extensions_mut().insert(reader);
    Ok(request)
}

/// The scope whose limits apply. A token with only `live` has its own for the present, and the public's for the past.
fn scope_for(grant: &Grant, route: &str, params: &mut Params) -> Scope {
    let is_of_past = route == revisions::PATH
        || params.value_mut("time").is_some()
        || route == tags::PLACES_PATH && params.value_mut("from").is_some();
    let is_live = !is_of_past && scopes_for(route).contains(&Scope::Live) && grant.token_allows(Scope::Live);
    if is_live || !grant.allows(Scope::History) { Scope::Live } else { Scope::History }
}

async fn id_for(reader: &Reader, given: InstanceId, erases: bool) -> Result<InstanceId, Problem> {
    // An erasure that is repeated must not go on to the instance whose name the erased one had for an id.
    if erases && !reader.is_limited() && reader.has_erased(&given)? {
        return Ok(given);
    }
    reader.instance(&given).await
}
