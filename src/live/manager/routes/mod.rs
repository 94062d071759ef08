//! The ResourceManager's HTTP: who is asking, whether this one is active, and which handler answers.

mod cluster;
mod own;
mod scheduler;
mod web;

use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};

use super::clients::User;
use super::{Context, Role};
use crate::live::http::{bearer, not_found};
use crate::live::{AttemptName, Principal, Problem};

type Shared = State<Arc<Context>>;

pub(super) fn routes(context: Arc<Context>) -> Router {
    Router::new()
        .nest("/ws/v1/cluster", cluster::routes())
        .nest("/yarnsim/v1", own::routes())
        .merge(web::routes())
        .fallback(not_found)
        .layer(from_fn_with_state(context.clone(), require_active))
        .route("/ws/v1/cluster", get(cluster::info))
        .route("/ws/v1/cluster/info", get(cluster::info))
        .route("/yarnsim/v1/admin/transition", post(own::transition))
        .layer(from_fn_with_state(context.clone(), authenticate))
        .with_state(context)
}

async fn authenticate(State(context): Shared, mut request: Request, next: Next) -> Response {
    let caller = match bearer(&context.secret, request.headers()) {
        Some(caller) => caller,
        None if web::is_page(&request) => match web::visitor(&context, &request) {
            Ok(caller) => caller,
            Err(sign_in) => return *sign_in,
        },
        None => return Problem::unauthorized().into_response(),
    };
    request.extensions_mut().insert(caller);
    next.run(request).await
}

async fn require_active(State(context): Shared, request: Request, next: Next) -> Response {
    let leader = match context.role() {
        Role::Active => return next.run(request).await,
        Role::Unable(cause) => return Problem::unavailable(cause).into_response(),
        Role::Standby(leader) => context.peers.iter().find(|peer| peer.id == leader),
    };
    let target = request.uri().path_and_query().map_or("/", |target| target.as_str());
    match leader {
        Some(peer) => Redirect::temporary(&format!("{}{target}", context.setup.url(&peer.address))).into_response(),
        None => Problem::unavailable("it is standby, and no ResourceManager is active").into_response(),
    }
}

fn caller(parts: &Parts) -> Result<&Principal, Problem> {
    parts.extensions.get().ok_or_else(Problem::unauthorized)
}

impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let person = match caller(parts)? {
            Principal::Viewer(person) if parts.method.is_safe() => person,
            other => other,
        };
        match person {
            Principal::Owner(name) => Ok(Self { name: name.clone(), is_owner: true }),
            Principal::User(name) => Ok(Self { name: name.clone(), is_owner: false }),
            _ => Err(Problem::forbidden("this needs a user's token")),
        }
    }
}

/// A request from a NodeManager.
struct FromNode;

impl<S: Sync> FromRequestParts<S> for FromNode {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        if *caller(parts)? == Principal::Daemon {
            Ok(Self)
        } else {
            Err(Problem::forbidden("this is for NodeManagers"))
        }
    }
}

/// A request from an ApplicationMaster. Its token alone says which application is meant.
struct FromMaster(AttemptName);

impl<S: Sync> FromRequestParts<S> for FromMaster {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        match caller(parts)? {
            Principal::Master(attempt) => Ok(Self(*attempt)),
            _ => Err(Problem::forbidden("this needs an ApplicationMaster's token")),
        }
    }
}
