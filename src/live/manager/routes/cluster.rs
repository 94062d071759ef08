//! YARN's REST API, under `/ws/v1/cluster`.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Shared, scheduler};
use crate::live::http::{Answer, parse, read_json, read_json_up_to};
use crate::live::ids::check_length;
use crate::live::manager::active::Active;
use crate::live::manager::clients::{Checked, User};
use crate::live::manager::record::Record;
use crate::live::manager::{Context, Role};
use crate::live::protocol::FinalStatus;
use crate::live::rest::{
    AppState, AttemptInfo, ContainerInfo, MAX_UPLOAD_BYTES, NewApplication, NodeState, StateChange, SubmissionContext,
};
use crate::live::{AppName, AttemptName, ContainerName, Problem};
use crate::model::Millis;
use crate::rm::Call;

/// Room for the uploads in base64.
const MAX_SUBMISSION_BYTES: usize = MAX_UPLOAD_BYTES * 3 / 2;

pub(super) fn routes() -> Router<Arc<Context>> {
    Router::new()
        .route("/metrics", get(metrics))
        .route("/scheduler", get(scheduler))
        .route("/nodes", get(nodes))
        .route("/nodes/{node}", get(node))
        .route("/appstatistics", get(statistics))
        .route("/apps", get(apps).post(submit))
        .route("/apps/new-application", post(new_application))
        .route("/apps/{app}", get(app))
        .route("/apps/{app}/state", get(state).put(set_state))
        .route("/apps/{app}/queue", get(queue).put(set_queue))
        .route("/apps/{app}/priority", get(priority).put(set_priority))
        .route("/apps/{app}/appattempts", get(attempts))
        .route("/apps/{app}/appattempts/{attempt}", get(attempt))
        .route("/apps/{app}/appattempts/{attempt}/containers", get(containers))
        .route("/apps/{app}/appattempts/{attempt}/containers/{container}", get(container))
}

/// A standby answers this too.
pub(super) async fn info(State(context): Shared, _: User) -> Json<Value> {
    let cluster = match context.role() {
        Role::Active => context.run(|active| Ok(active.journal.header.cluster)).await.ok(),
        _ => None,
    };
    Json(json!({"clusterInfo": {
        "id": cluster.unwrap_or(context.started_at),
        "startedOn": context.started_at,
        "state": "STARTED",
        "haState": if cluster.is_some() { "ACTIVE" } else { "STANDBY" },
        "rmStateStoreName": if context.id.is_some() { "zookeeper" } else { "redb" },
        "resourceManagerVersion": concat!("yarnsim ", env!("CARGO_PKG_VERSION")),
        "hadoopVersion": "3.4.1",
    }}))
}

async fn metrics(State(context): Shared, _: User) -> Answer<Value> {
    Ok(Json(json!({"clusterMetrics": context.run(|active| Ok(active.metrics())).await?})))
}

async fn scheduler(State(context): Shared, _: User) -> Answer<Value> {
    let (kind, queues, metrics) =
        context.run(|active| Ok((active.rm.cluster().site.scheduler, active.queue_infos(), active.metrics()))).await?;
    Ok(Json(json!({"scheduler": {"schedulerInfo": scheduler::info(kind, &queues, &metrics)}})))
}

/// The items of a parameter, between commas. No item means that there is no filter.
fn items<T: FromStr>(parameter: Option<&str>) -> Result<Vec<T>, Problem>
where
    T::Err: std::fmt::Display,
{
    let items = parameter.unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty());
    items.map(|item| item.parse().map_err(Problem::bad_request)).collect()
}

fn passes<T: PartialEq>(filter: &[T], value: &T) -> bool {
    filter.is_empty() || filter.contains(value)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Parameters {
    state: Option<String>,
    states: Option<String>,
    final_status: Option<String>,
    user: Option<String>,
    queue: Option<String>,
    name: Option<String>,
    application_types: Option<String>,
    application_tags: Option<String>,
    limit: Option<std::num::NonZeroUsize>,
    started_time_begin: Option<Millis>,
    started_time_end: Option<Millis>,
    finished_time_begin: Option<Millis>,
    finished_time_end: Option<Millis>,
}

/// Which applications a request is about.
struct Filter {
    states: Vec<AppState>,
    statuses: Vec<FinalStatus>,
    kinds: Vec<String>,
    tags: Vec<String>,
    rest: Parameters,
}

impl Filter {
    fn new(rest: Parameters) -> Result<Self, Problem> {
        let lower = |text: &Option<String>| items(text.as_ref().map(|text| text.to_lowercase()).as_deref());
        let periods =
            [(rest.started_time_begin, rest.started_time_end), (rest.finished_time_begin, rest.finished_time_end)];
        if periods.iter().any(|(begin, end)| !(0..=end.unwrap_or(Millis::MAX)).contains(&begin.unwrap_or(0))) {
            return Err(Problem::bad_request("a period must begin at 0 or later, and not after its end"));
        }
        Ok(Self {
            states: [items(rest.states.as_deref())?, items(rest.state.as_deref())?].concat(),
            statuses: items(rest.final_status.as_deref())?,
            kinds: lower(&rest.application_types)?,
            tags: lower(&rest.application_tags)?,
            rest,
        })
    }

    fn admits(&self, active: &Active, record: &Record) -> bool {
        let (rest, asked, outcome) = (&self.rest, &record.asked, record.outcome.as_ref());
        let is_within = |time, begin: Option<Millis>, end: Option<Millis>| {
            (begin.unwrap_or(0)..=end.unwrap_or(Millis::MAX)).contains(&time)
        };
        let finished_at = outcome.map_or(0, |outcome| active.wall_time(outcome.at));
        passes(&self.states, &active.state(record))
            && passes(&self.statuses, &outcome.map_or(FinalStatus::Undefined, |outcome| outcome.status))
            && passes(&self.kinds, &asked.kind.to_lowercase())
            && (self.tags.is_empty() || self.tags.iter().any(|tag| asked.tags.contains(tag)))
            && passes(rest.user.as_slice(), &asked.user)
            && passes(rest.name.as_slice(), &asked.name)
            && rest.queue.as_ref().is_none_or(|queue| format!(".{}.", asked.queue).contains(&format!(".{queue}.")))
            && is_within(active.wall_time(record.submitted_at), rest.started_time_begin, rest.started_time_end)
            && is_within(finished_at, rest.finished_time_begin, rest.finished_time_end)
    }
}

async fn nodes(State(context): Shared, _: User, Query(parameters): Query<Parameters>) -> Answer<Value> {
    let states: Vec<NodeState> = items(parameters.states.as_deref())?;
    let mut nodes = context.run(|active| Ok(active.node_infos())).await?;
    nodes.retain(|node| passes(&states, &node.state));
    Ok(Json(json!({"nodes": {"node": nodes}})))
}

async fn node(State(context): Shared, _: User, Path(id): Path<String>) -> Answer<Value> {
    let nodes = context.run(|active| Ok(active.node_infos())).await?;
    let node = nodes.iter().find(|node| node.id == id || node.node_host_name == id);
    Ok(Json(json!({"node": node.ok_or_else(|| Problem::not_found(format_args!("node {id} is not known")))?})))
}

async fn apps(State(context): Shared, _: User, Query(parameters): Query<Parameters>) -> Answer<Value> {
    let filter = Filter::new(parameters)?;
    let apps = context.run(move |active| {
        let admitted = active.apps.values().filter(|entry| filter.admits(active, &entry.record));
        active.app_infos(admitted.take(filter.rest.limit.map_or(usize::MAX, Into::into)))
    });
    Ok(Json(json!({"apps": {"app": apps.await?}})))
}

async fn statistics(State(context): Shared, _: User, Query(parameters): Query<Parameters>) -> Answer<Value> {
    let filter = Filter::new(parameters)?;
    let kinds: BTreeSet<String> =
        if filter.kinds.is_empty() { ["*".into()].into() } else { filter.kinds.iter().cloned().collect() };
    let counts = context.run(move |active| {
        let item = |state: AppState, kind: &str| {
            let records =
                active.apps.values().map(|entry| &entry.record).filter(|record| active.state(record) == state);
            let count = records.filter(|record| kind == "*" || record.asked.kind.to_lowercase() == kind).count();
            json!({"state": state, "type": kind, "count": count})
        };
        let states = AppState::ALL.into_iter().filter(|state| passes(&filter.states, state));
        Ok(states.flat_map(|state| kinds.iter().map(move |kind| item(state, kind))).collect::<Vec<_>>())
    });
    Ok(Json(json!({"appStatInfo": {"statItem": counts.await?}})))
}

async fn new_application(State(context): Shared, _: User) -> Answer<NewApplication> {
    context.run(Active::new_application).await.map(Json)
}

async fn submit(State(context): Shared, user: User, body: Body) -> Result<impl IntoResponse, Problem> {
    let submission: SubmissionContext = read_json_up_to(body, MAX_SUBMISSION_BYTES).await?;
    let location = format!("{}/ws/v1/cluster/apps/{}", context.url, submission.application_id);
    let checked = Checked::new(&user, submission).map_err(Problem::bad_request)?;
    context.run(|active| active.submit(checked)).await?;
    Ok((StatusCode::ACCEPTED, [(LOCATION, location)]))
}

/// Does something with the application that the path names.
async fn with_app<T: Send + 'static>(
    context: &Context,
    app: &str,
    work: impl FnOnce(&mut Active, AppName) -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let app = parse(app)?;
    context.run(move |active| work(active, app)).await
}

async fn app(State(context): Shared, _: User, Path(app): Path<String>) -> Answer<Value> {
    Ok(Json(json!({"app": with_app(&context, &app, |active, app| active.app_info(app)).await?})))
}

fn state_of(active: &mut Active, app: AppName) -> Result<Json<StateChange>, Problem> {
    Ok(Json(StateChange { state: active.state(active.record_of(app)?), diagnostics: None }))
}

async fn state(State(context): Shared, _: User, Path(app): Path<String>) -> Answer<StateChange> {
    with_app(&context, &app, state_of).await
}

async fn set_state(State(context): Shared, user: User, Path(app): Path<String>, body: Body) -> Answer<StateChange> {
    let StateChange { state, diagnostics } = read_json(body).await?;
    let change = move |active: &mut Active, app| {
        if state == AppState::Killed {
            active.kill(&user, app, diagnostics)?;
        } else if state != state_of(active, app)?.state {
            return Err(Problem::bad_request("only KILLED can be set"));
        }
        state_of(active, app)
    };
    with_app(&context, &app, change).await
}

#[derive(Serialize, Deserialize)]
struct AppQueue {
    queue: String,
}

fn queue_of(active: &mut Active, app: AppName) -> Answer<AppQueue> {
    Ok(Json(AppQueue { queue: active.record_of(app)?.asked.queue.clone() }))
}

async fn queue(State(context): Shared, _: User, Path(app): Path<String>) -> Answer<AppQueue> {
    with_app(&context, &app, queue_of).await
}

async fn set_queue(State(context): Shared, user: User, Path(app): Path<String>, body: Body) -> Answer<AppQueue> {
    let AppQueue { queue } = read_json(body).await?;
    check_length("a queue", &queue).map_err(Problem::bad_request)?;
    let change = move |active: &mut Active, app: AppName| {
        active.change(&user, app, Call::Move(app.id, &queue)).and_then(|()| queue_of(active, app))
    };
    with_app(&context, &app, change).await
}

#[derive(Serialize, Deserialize)]
struct AppPriority {
    priority: i32,
}

fn priority_of(active: &mut Active, app: AppName) -> Answer<AppPriority> {
    Ok(Json(AppPriority { priority: active.record_of(app)?.asked.priority.unwrap_or_default() }))
}

async fn priority(State(context): Shared, _: User, Path(app): Path<String>) -> Answer<AppPriority> {
    with_app(&context, &app, priority_of).await
}

async fn set_priority(State(context): Shared, user: User, Path(app): Path<String>, body: Body) -> Answer<AppPriority> {
    let AppPriority { priority } = read_json(body).await?;
    let change = move |active: &mut Active, app: AppName| {
        active.change(&user, app, Call::SetPriority(app.id, priority)).and_then(|()| priority_of(active, app))
    };
    with_app(&context, &app, change).await
}

async fn attempts(State(context): Shared, _: User, Path(app): Path<String>) -> Answer<Value> {
    let attempts = with_app(&context, &app, |active, app| active.attempt_infos(app)).await?;
    Ok(Json(json!({"appAttempts": {"appAttempt": attempts}})))
}

async fn find_attempt(context: &Context, app: &str, id: &str) -> Result<(AttemptInfo, Vec<ContainerInfo>), Problem> {
    let id: AttemptName = parse(id)?;
    let find = move |active: &mut Active, app| {
        let attempt = active.attempt_infos(app)?.into_iter().find(|attempt| attempt.app_attempt_id == id);
        let containers = active.container_infos(app)?.into_iter().filter(|one| one.container_id.attempt() == id);
        Ok((attempt.ok_or_else(|| Problem::not_found(format_args!("{id} is not known")))?, containers.collect()))
    };
    with_app(context, app, find).await
}

async fn attempt(State(context): Shared, _: User, Path((app, id)): Path<(String, String)>) -> Answer<AttemptInfo> {
    Ok(Json(find_attempt(&context, &app, &id).await?.0))
}

async fn containers(State(context): Shared, _: User, Path((app, id)): Path<(String, String)>) -> Answer<Value> {
    Ok(Json(json!({"container": find_attempt(&context, &app, &id).await?.1})))
}

async fn container(
    State(context): Shared,
    _: User,
    Path((app, attempt, id)): Path<(String, String, String)>,
) -> Answer<ContainerInfo> {
    let id: ContainerName = parse(&id)?;
    let found = find_attempt(&context, &app, &attempt).await?.1.into_iter().find(|one| one.container_id == id);
    found.map(Json).ok_or_else(|| Problem::not_found(format_args!("{id} has ended, or is not known")))
}
