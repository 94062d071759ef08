//! Listening, and reading requests within limits.

use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::str::FromStr;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::de::DeserializeOwned;
use tokio::runtime::{self, Runtime};

use super::{Problem, TLS_HELP, Tls, is_loopback, read_pem};
use crate::live::{Principal, Secret};
use crate::model::{InputError, Origin};

/// The largest request, but for a submission.
const MAX_BODY_BYTES: usize = 8 << 20;
/// Counted by their separators. A value can take 2 bytes in a request and 70 once it is parsed.
const MAX_BODY_VALUES: usize = 1_000_000;
/// How long a client may take over its first request's head, and over any body.
const READ_TIMEOUT: Duration = Duration::from_secs(60);
const THREADS: usize = 2;

/// What most handlers return.
pub(in crate::live) type Answer<T> = Result<Json<T>, Problem>;

/// An open port that does not answer yet.
pub(in crate::live) struct Listener {
    /// How others reach it.
    pub url: String,
    socket: TcpListener,
    tls: Option<RustlsConfig>,
    runtime: Runtime,
}

/// Answers requests until it is dropped.
pub(in crate::live) struct Server(Option<Runtime>);

impl Listener {
    /// Listens at `host:port`, or at that port of `bind_host`. Port 0 is any free one.
    pub fn open(address: &str, bind_host: Option<&str>, tls: &Tls) -> Result<Self, InputError> {
        let failed = |error| InputError::new(format!("cannot listen at {address}: {error}"));
        let (host, port) = address.rsplit_once(':').ok_or_else(|| failed(std::io::Error::other("write HOST:PORT")))?;
        let bound = format!("{}:{port}", bind_host.unwrap_or(host));
        let sockets: Vec<SocketAddr> = bound.to_socket_addrs().map_err(failed)?.collect();
        if !tls.is_on() && !is_loopback(&sockets) {
            return Err(InputError::new(format!("{bound} is not a loopback address, so it needs TLS")).help(TLS_HELP));
        }
        let runtime =
            runtime::Builder::new_multi_thread().worker_threads(THREADS).enable_all().build().map_err(failed)?;
        let config = tls.is_on().then(|| identity(tls, &runtime)).transpose()?;
        let socket = TcpListener::bind(&sockets[..]).map_err(failed)?;
        let url = format!("{}://{host}:{}", tls.scheme(), socket.local_addr().map_err(failed)?.port());
        Ok(Self { url, socket, tls: config, runtime })
    }

    pub fn serve(self, routes: Router) -> Result<Server, InputError> {
        // Each node and ApplicationMaster holds a connection, and the usual soft limit is 1,024.
        let most = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
        let Self { url, socket, tls, runtime } = self;
        let _context = runtime.enter();
        let server = socket.set_nonblocking(true).and_then(|()| axum_server::from_tcp(socket));
        let server = server.map_err(|error| InputError::new(format!("cannot listen at {url}: {error}")))?;
        let service = routes.layer(map_response(as_problem)).into_make_service();
        let server = server.first_request_timeout(READ_TIMEOUT);
        match tls {
            None => runtime.spawn(server.acceptor(NoDelayAcceptor).serve(service)),
            Some(tls) => {
                runtime.spawn(server.acceptor(RustlsAcceptor::new(tls).acceptor(NoDelayAcceptor)).serve(service))
            }
        };
        Ok(Server(Some(runtime)))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // A plain drop would wait for requests that are stuck on a silent node.
        self.0.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// Gives axum's own refusals, of a method, a path or a query, the shape of all others.
async fn as_problem(response: Response) -> Response {
    let is_plain = response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind.as_bytes().starts_with(b"text/plain"));
    if !response.status().is_client_error() || !is_plain {
        return response;
    }
    let status = response.status();
    let text = axum::body::to_bytes(response.into_body(), MAX_BODY_BYTES).await.unwrap_or_default();
    Problem::from_body(status, &text).into_response()
}

fn identity(tls: &Tls, runtime: &Runtime) -> Result<RustlsConfig, InputError> {
    let (Some(certificate), Some(key), Some(_)) = (&tls.certificate, &tls.key, &tls.authority) else {
        return Err(InputError::new("a daemon needs all three TLS settings").help(TLS_HELP));
    };
    runtime.block_on(RustlsConfig::from_pem(read_pem(certificate)?, read_pem(key)?)).map_err(|error| {
        InputError::new(format!("this certificate and {} cannot be used: {error}", key.display()))
            .at(Origin::file(certificate))
    })
}

/// Whom the request's `Authorization` header stands for.
pub(in crate::live) fn bearer(secret: &Secret, headers: &HeaderMap) -> Option<Principal> {
    let (scheme, token) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    secret.verify(token.trim()).filter(|_| scheme.eq_ignore_ascii_case("bearer"))
}

/// Reads one part of a path.
pub(in crate::live) fn parse<T: FromStr<Err = String>>(text: &str) -> Result<T, Problem> {
    text.parse().map_err(Problem::bad_request)
}

pub(in crate::live) async fn not_found(uri: Uri) -> Problem {
    Problem::not_found(format_args!("nothing is served at {}", uri.path()))
}

pub(in crate::live) async fn read_json<T: DeserializeOwned>(body: Body) -> Result<T, Problem> {
    read_json_up_to(body, MAX_BODY_BYTES).await
}

pub(in crate::live) async fn read_json_up_to<T: DeserializeOwned>(body: Body, limit: usize) -> Result<T, Problem> {
    let too_large =
        || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the request is above the limit of {} MB", limit >> 20));
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let read = tokio::time::timeout(READ_TIMEOUT, axum::body::to_bytes(body, limit)).await;
    let bytes = read.map_err(|_| Problem::new(StatusCode::REQUEST_TIMEOUT, "the request took too long to arrive"))?;
    let bytes = bytes.map_err(|_| too_large())?;
    if memchr::memchr3_iter(b',', b'[', b'{', &bytes).nth(MAX_BODY_VALUES).is_some() {
        return Err(Problem::bad_request(format_args!("the request is above the limit of {MAX_BODY_VALUES} values")));
    }
    serde_json::from_slice(&bytes)
        .map_err(|error| Problem::bad_request(format_args!("the request is not the expected JSON: {error}")))
}
