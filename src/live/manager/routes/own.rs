//! What Hadoop does by RPC and yarnsim under `/yarnsim/v1`: nodes, ApplicationMasters, administration and logs.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::task::spawn_blocking;

use super::{FromMaster, FromNode, Shared};
use crate::live::http::{Answer, parse, read_json};
use crate::live::ids::check_plain;
use crate::live::manager::Context;
use crate::live::manager::active::Active;
use crate::live::manager::clients::User;
use crate::live::manager::office::Message;
use crate::live::protocol::{Allocated, LogFile, LogOffset, Logs, NodeRegistered, Orders, Registered};
use crate::live::rest::{QueueInfo, Transition};
use crate::live::{AppName, ContainerName, Problem};

pub(super) fn routes() -> Router<Arc<Context>> {
    Router::new()
        .route("/node/register", post(register_node))
        .route("/node/heartbeat", post(heartbeat))
        .route("/node/unregister", post(unregister_node))
        .route("/node/files/{app}", get(files))
        .route("/master/register", post(register_master))
        .route("/master/allocate", post(allocate))
        .route("/master/finish", post(finish))
        .route("/admin/refresh-queues", post(refresh_queues))
        .route("/admin/refresh-nodes", post(refresh_nodes))
        .route("/queues", get(queues))
        .route("/workload", get(workload))
        .route("/logs/{app}", get(list_logs))
        .route("/log/{node}/{container}/{name}", get(read_log))
}

async fn register_node(State(context): Shared, _: FromNode, body: Body) -> Answer<NodeRegistered> {
    let request = read_json(body).await?;
    context.run(move |active| active.register_node(&request)).await.map(Json)
}

async fn heartbeat(State(context): Shared, _: FromNode, body: Body) -> Answer<Orders> {
    let request = read_json(body).await?;
    context.run(move |active| active.heartbeat(&request)).await.map(Json)
}

async fn unregister_node(State(context): Shared, _: FromNode, body: Body) -> Result<(), Problem> {
    let request = read_json(body).await?;
    context.run(move |active| active.unregister_node(&request)).await
}

async fn files(State(context): Shared, _: FromNode, Path(app): Path<String>) -> Result<Vec<u8>, Problem> {
    let app = parse(&app)?;
    context.run(move |active| active.files(app)).await
}

async fn register_master(State(context): Shared, FromMaster(attempt): FromMaster, body: Body) -> Answer<Registered> {
    let request = read_json(body).await?;
    context.run(move |active| active.register_master(attempt, request)).await.map(Json)
}

async fn allocate(State(context): Shared, FromMaster(attempt): FromMaster, body: Body) -> Answer<Allocated> {
    let request = read_json(body).await?;
    context.run(move |active| active.allocate(attempt, &request)).await.map(Json)
}

async fn finish(State(context): Shared, FromMaster(attempt): FromMaster, body: Body) -> Answer<Value> {
    let request = read_json(body).await?;
    context.run(move |active| active.finish(attempt, request)).await.map(|()| Json(json!({})))
}

async fn refresh_queues(State(context): Shared, user: User) -> Result<(), Problem> {
    user.require_admin(&context.site)?;
    context.run(Active::refresh_queues).await
}

/// The body says whether the nodes drain.
async fn refresh_nodes(State(context): Shared, user: User, body: Body) -> Result<(), Problem> {
    user.require_admin(&context.site)?;
    let drains = read_json(body).await?;
    context.run(move |active| active.refresh_nodes(drains)).await
}

pub(super) async fn transition(State(context): Shared, user: User, body: Body) -> Result<(), Problem> {
    user.require_admin(&context.site)?;
    let Transition { to_active, is_forced } = read_json(body).await?;
    if context.id.is_none() {
        return Err(Problem::bad_request("yarn.resourcemanager.ha.enabled is off"));
    } else if context.fails_over && !is_forced {
        return Err(Problem::forbidden("failover is automatic: add --forcemanual to overrule it"));
    }
    let (receipt, answer) = oneshot::channel();
    context.ask(if to_active { Message::BecomeActive(receipt) } else { Message::BecomeStandby(receipt) }, answer).await
}

async fn queues(State(context): Shared, _: User) -> Answer<Vec<QueueInfo>> {
    context.run(|active| Ok(active.queue_infos())).await.map(Json)
}

async fn workload(State(context): Shared, _: User) -> Result<Vec<u8>, Problem> {
    context.run(Active::workload).await
}

async fn list_logs(State(context): Shared, user: User, Path(app): Path<String>) -> Answer<Logs> {
    logs_of(&context, user, parse(&app)?).await.map(Json)
}

async fn read_log(
    State(context): Shared,
    user: User,
    Path((node, container, name)): Path<(String, String, String)>,
    Query(LogOffset { offset }): Query<LogOffset>,
) -> Result<Vec<u8>, Problem> {
    log_piece(&context, user, &LogFile { container: parse(&container)?, name, node, bytes: 0 }, offset).await
}

/// Asks every node that ran the application's containers, all at once.
pub(super) async fn logs_of(context: &Context, user: User, app: AppName) -> Result<Logs, Problem> {
    let nodes = context.run(move |active| {
        let nodes = active.record_for(&user, app)?.nodes.iter();
        Ok(nodes.map(|node| (node.clone(), url_of(active, node))).collect::<Vec<_>>())
    });
    let ask = |(node, url): (String, Result<String, Problem>)| {
        let client = url.and_then(|url| context.client.at(&url));
        (node, spawn_blocking(move || client?.get::<Vec<LogFile>>(&format!("/yarnsim/v1/logs/{app}"))))
    };
    let mut logs = Logs::default();
    for (node, answer) in Vec::from_iter(nodes.await?.into_iter().map(ask)) {
        match answer.await.map_err(Problem::internal)? {
            Ok(files) => logs.files.extend(files),
            Err(problem) => logs.missing.push(format!("The logs on {node} are missing: {problem}.")),
        }
    }
    logs.files.sort();
    Ok(logs)
}

pub(super) async fn log_piece(context: &Context, user: User, file: &LogFile, offset: u64) -> Result<Vec<u8>, Problem> {
    check_plain("the name of a log", &file.name).map_err(Problem::bad_request)?;
    let (container, node): (ContainerName, _) = (file.container, file.node.clone());
    let url = context.run(move |active| active.record_for(&user, container.app()).and_then(|_| url_of(active, &node)));
    let (client, path) =
        (context.client.at(&url.await?)?, format!("/yarnsim/v1/log/{container}/{}?offset={offset}", file.name));
    spawn_blocking(move || client.get_bytes(&path)).await.map_err(Problem::internal)?
}

fn url_of(active: &Active, node: &str) -> Result<String, Problem> {
    active.node_url(node).map(Into::into).ok_or_else(|| Problem::not_found("the node is not in the cluster"))
}
