//! The web page: the cluster, an application, and a log.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, COOKIE, SET_COOKIE};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use serde::Deserialize;

use super::Shared;
use super::own::{log_piece, logs_of};
use crate::live::http::parse;
use crate::live::manager::Context;
use crate::live::manager::clients::User;
use crate::live::protocol::{LogFile, Logs};
use crate::live::{AppName, ContainerName, Principal, Problem, tables};
use crate::model::units::{format_count, format_memory};
use crate::report::{Cell, Table, link_to};

const HOME: &str = "/cluster";
const COOKIE_NAME: &str = "yarnsim";
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; \
    form-action 'self'; frame-ancestors 'none'";
/// The most applications listed, the newest first.
const MAX_APP_ROWS: usize = 2000;
/// How much of the end of a log is shown.
const LOG_TAIL_BYTES: u64 = 256 << 10;

#[derive(Template, Default)]
#[template(path = "cluster.html")]
struct Page {
    title: String,
    subtitle: String,
    asks_for_token: bool,
    tiles: Vec<(&'static str, String)>,
    facts: Vec<(&'static str, String)>,
    tables: Vec<Table>,
    log: Option<String>,
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let headers = [(CONTENT_SECURITY_POLICY, POLICY), (CACHE_CONTROL, "no-store")];
        (headers, self.render().map(Html).map_err(Problem::internal)).into_response()
    }
}

/// A [`Problem`] as a page.
struct Failure(Problem);

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Problem { status, message, .. } = self.0;
        let asks_for_token = status == StatusCode::UNAUTHORIZED;
        let title = if asks_for_token { "Sign in".into() } else { status.to_string() };
        (status, Page { title, subtitle: message, asks_for_token, ..Page::default() }).into_response()
    }
}

pub(super) fn routes() -> Router<Arc<Context>> {
    Router::new()
        .route("/", get(async || Redirect::to(HOME)))
        .route(HOME, get(cluster))
        .route("/cluster/app/{app}", get(app))
        .route("/cluster/log/{node}/{container}/{name}", get(log))
}

pub(super) fn is_page(request: &Request) -> bool {
    request.method().is_safe() && (request.uri().path() == "/" || request.uri().path().starts_with(HOME))
}

/// Whom the browser's cookie stands for. Otherwise the form that asks for a token, or the cookie for one that it gave.
pub(super) fn visitor(context: &Context, request: &Request) -> Result<Principal, Box<Response>> {
    #[derive(Deserialize)]
    struct SignIn {
        token: String,
    }
    let refuse = |message| Box::new(Failure(Problem::new(StatusCode::UNAUTHORIZED, message)).into_response());
    if let Ok(Query(SignIn { token })) = Query::try_from_uri(request.uri()) {
        let Some(person @ (Principal::Owner(_) | Principal::User(_))) = context.secret.verify(token.trim()) else {
            return Err(refuse("That is not a user's token of this cluster."));
        };
        let secure = if context.setup.tls.is_on() { "; Secure" } else { "" };
        let viewer = context.secret.sign(&Principal::Viewer(person.into()));
        let cookie = format!("{COOKIE_NAME}={viewer}; Path=/; HttpOnly; SameSite=Strict{secure}");
        return Err(Box::new(([(SET_COOKIE, cookie)], Redirect::to(request.uri().path())).into_response()));
    }
    let headers = request.headers().get_all(COOKIE).iter().filter_map(|header| header.to_str().ok());
    let mut cookies = headers.flat_map(|header| header.split(';')).filter_map(|cookie| cookie.trim().split_once('='));
    let viewer = cookies.find_map(|(name, value)| context.secret.verify(value).filter(|_| name == COOKIE_NAME));
    viewer.ok_or_else(|| refuse("Paste your token. The one of the cluster's owner is in ~/.yarnsim/token."))
}

async fn cluster(State(context): Shared, user: User) -> Result<Page, Failure> {
    let views = context.run(|active| {
        let apps = active.app_infos(active.apps.values().rev().take(MAX_APP_ROWS))?;
        Ok((active.metrics(), apps, active.queue_infos(), active.node_infos()))
    });
    let (metrics, apps, queues, nodes) = views.await?;
    let count = |name: &str| format_count(metrics[name]);
    let mut listed = tables::apps(&apps);
    if metrics["appsSubmitted"] > apps.len() as i64 {
        listed.caption = format!("The newest {} of {}.", apps.len(), count("appsSubmitted"));
    }
    Ok(Page {
        title: "Cluster".into(),
        subtitle: format!("{} scheduler · {} · signed in as {}", context.site.scheduler, context.url, user.name),
        tiles: vec![
            ("applications running", count("appsRunning")),
            ("applications waiting", count("appsPending")),
            ("containers", count("containersAllocated")),
            ("memory in use", format_memory(metrics["allocatedMB"])),
            ("memory in all", format_memory(metrics["totalMB"])),
            ("active nodes", count("activeNodes")),
        ],
        tables: vec![listed, tables::queues(&queues), tables::nodes(&nodes)],
        ..Page::default()
    })
}

async fn app(State(context): Shared, user: User, Path(id): Path<String>) -> Result<Page, Failure> {
    let id: AppName = parse(&id)?;
    let views =
        context.run(move |active| Ok((active.app_info(id)?, active.attempt_infos(id)?, active.container_infos(id)?)));
    let (app, attempts, containers) = views.await?;
    let unreadable = |problem: Problem| Logs { files: Vec::new(), missing: vec![problem.message] };
    let logs = logs_of(&context, user, id).await.unwrap_or_else(unreadable);
    let mut tables = vec![tables::attempts(&attempts), tables::containers(&containers), log_table(&logs)];
    tables.retain(|table| !table.rows.is_empty() || !table.caption.is_empty());
    Ok(Page { facts: tables::app_facts(&app), title: app.name, subtitle: id.to_string(), tables, ..Page::default() })
}

fn log_table(logs: &Logs) -> Table {
    let row = |LogFile { container, name, node, bytes }: &LogFile| {
        let link = Some(format!("/cluster/log/{node}/{container}/{name}"));
        vec![
            Cell::text(container.to_string()),
            Cell::text(node),
            Cell { link, ..Cell::text(name) },
            Cell::count(*bytes),
        ]
    };
    Table {
        caption: logs.missing.join(" "),
        rows: logs.files.iter().map(row).collect(),
        ..Table::new("Logs", &["Container-Id", "Node", "File", "Bytes"])
    }
}

async fn log(
    State(context): Shared,
    user: User,
    Path((node, container, name)): Path<(String, String, String)>,
) -> Result<Page, Failure> {
    let container: ContainerName = parse(&container)?;
    let files = logs_of(&context, user.clone(), container.app()).await?.files;
    let file = files.iter().find(|file| (file.container, &file.node, &file.name) == (container, &node, &name));
    let file = file.ok_or_else(|| Problem::not_found("there is no such log"))?;
    let offset = file.bytes.saturating_sub(LOG_TAIL_BYTES);
    let cut = if offset > 0 { " · only its end: `yarnsim logs` prints all" } else { "" };
    Ok(Page {
        log: Some(String::from_utf8_lossy_owned(log_piece(&context, user, file, offset).await?)),
        title: name,
        subtitle: format!("{container} on {node}{cut}"),
        ..Page::default()
    })
}
