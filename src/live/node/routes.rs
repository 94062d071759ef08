//! What a node answers: ApplicationMasters about their own containers, and the ResourceManager about logs.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Query, Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::get;
use axum::{Extension, Json, Router};

use super::containers::Node;
use super::logs;
use crate::live::http::{Answer, bearer, not_found, parse, read_json};
use crate::live::protocol::{ContainerStatus, Grant, LogFile, LogOffset, Start};
use crate::live::{ContainerName, Principal, Problem};
use crate::model::Exit;

type Shared = State<Arc<Node>>;
type Caller = Extension<Principal>;

pub(super) fn routes(node: Arc<Node>) -> Router {
    Router::new()
        .route("/yarnsim/v1/containers/{container}", get(query).put(start).delete(stop))
        .route("/yarnsim/v1/logs/{app}", get(list_logs))
        .route("/yarnsim/v1/log/{container}/{name}", get(read_log))
        .fallback(not_found)
        .layer(from_fn_with_state(node.clone(), authenticate))
        .with_state(node)
}

async fn authenticate(State(node): Shared, mut request: Request, next: Next) -> Result<Response, Problem> {
    let caller = bearer(&node.secret, request.headers()).ok_or_else(Problem::unauthorized)?;
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

fn own_container(caller: &Principal, id: &str) -> Result<ContainerName, Problem> {
    let id: ContainerName = parse(id)?;
    match caller {
        Principal::Master(attempt) if *attempt == id.attempt() => Ok(id),
        _ => Err(Problem::forbidden(format_args!("only the ApplicationMaster of {} may do this", id.attempt()))),
    }
}

async fn start(State(node): Shared, caller: Caller, Path(id): Path<String>, body: Body) -> Answer<ContainerStatus> {
    let id = own_container(&caller, &id)?;
    let Start { grant, program } = read_json(body).await?;
    let grant = node.secret.verify::<Grant>(&grant).filter(|grant| grant.id == id);
    let grant = grant.ok_or_else(|| Problem::forbidden(format_args!("the ResourceManager did not grant {id}")))?;
    program.check().map_err(Problem::bad_request)?;
    node.start(grant, program, Vec::new())?;
    node.status(id).map(Json)
}

async fn query(State(node): Shared, caller: Caller, Path(id): Path<String>) -> Answer<ContainerStatus> {
    node.status(own_container(&caller, &id)?).map(Json)
}

async fn stop(State(node): Shared, caller: Caller, Path(id): Path<String>) -> Answer<ContainerStatus> {
    let id = own_container(&caller, &id)?;
    node.launcher.stop(id, Exit::STOPPED_BY_MASTER, "stopped by its ApplicationMaster");
    node.status(id).map(Json)
}

async fn list_logs(State(node): Shared, caller: Caller, Path(app): Path<String>) -> Answer<Vec<LogFile>> {
    if *caller != Principal::Daemon {
        return Err(Problem::forbidden("ask the ResourceManager for logs"));
    }
    let app = parse(&app)?;
    Ok(Json(tokio::task::block_in_place(|| logs::list(&node.launcher.folders, &node.name, app))))
}

async fn read_log(
    State(node): Shared,
    caller: Caller,
    Path((container, name)): Path<(String, String)>,
    Query(LogOffset { offset }): Query<LogOffset>,
) -> Result<Vec<u8>, Problem> {
    let container = if *caller == Principal::Daemon { parse(&container)? } else { own_container(&caller, &container)? };
    tokio::task::block_in_place(|| logs::read(&node.launcher.folders, container, &name, offset))
}
