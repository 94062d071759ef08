//! Calling a daemon: finding the active ResourceManager, and trying again for a bounded time.

use std::net::ToSocketAddrs;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, LOCATION};
use axum::http::{Method, Request, StatusCode, Uri};
use serde::Serialize;
use serde::de::DeserializeOwned;
use ureq::Agent;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};

use super::{AUTHORITY_KEY, Problem, Tls, is_loopback, read_pem};
use crate::live::{Stop, log};
use crate::model::{InputError, Origin};

/// How long to wait for an answer when another ResourceManager may have taken over.
const FAILOVER_TIMEOUT: Duration = Duration::from_secs(1);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const SLOW_ANSWER_TIMEOUT: Duration = Duration::from_secs(30);
/// A large request takes the store a while.
const TIME_PER_BYTE: Duration = Duration::from_micros(1);
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(120);
const MAX_ANSWER_BYTES: u64 = 1 << 30;

/// Calls one daemon, or whichever of several is active. Every request in the protocol is safe to repeat.
#[derive(Clone)]
pub struct Client {
    agent: Agent,
    has_authority: bool,
    authorization: String,
    /// The one to try first is in front.
    urls: Arc<Mutex<Vec<String>>>,
    answer_timeout: Duration,
    patience: Duration,
    pause: Duration,
    stop: Stop,
    logs_outages: bool,
}

impl Client {
    /// One that tries each address once.
    pub(in crate::live) fn new(urls: Vec<String>, token: String, tls: &Tls) -> Result<Self, InputError> {
        let mut authorities = Vec::new();
        if let Some(file) = &tls.authority {
            authorities.extend(parse_pem(&read_pem(file)?).filter_map(|item| match item {
                Ok(PemItem::Certificate(certificate)) => Some(certificate),
                _ => None,
            }));
            if authorities.is_empty() {
                return Err(InputError::new("the file holds no PEM certificate").at(Origin::file(file)));
            }
        }
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds without CMake")]
        let trust = TlsConfig::builder()
            .root_certs(RootCerts::new_with_certs(&authorities))
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .tls_config(trust.build())
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            // One timeout over the whole call would cost a thread for each, to look the host up.
            .timeout_send_request(Some(TRANSFER_TIMEOUT))
            .timeout_send_body(Some(TRANSFER_TIMEOUT))
            .timeout_recv_body(Some(TRANSFER_TIMEOUT));
        let client = Self {
            agent: config.build().new_agent(),
            has_authority: !authorities.is_empty(),
            authorization: format!("Bearer {token}"),
            answer_timeout: if urls.len() > 1 { FAILOVER_TIMEOUT } else { ANSWER_TIMEOUT },
            urls: Arc::new(Mutex::new(urls.clone())),
            patience: Duration::ZERO,
            pause: Duration::ZERO,
            stop: Stop::default(),
            logs_outages: false,
        };
        urls.iter().try_for_each(|url| client.check_safe(url)).map_err(Problem::into_error)?;
        Ok(client)
    }

    /// The same, but it goes round the addresses, with a `pause` after each round, until its `patience` is used up.
    pub fn retrying(&self, patience: Duration, pause: Duration) -> Self {
        Self { patience, pause, ..self.clone() }
    }

    /// The same, but it gives up when asked to stop, and logs the start of each outage.
    pub fn until(&self, stop: &Stop) -> Self {
        Self { stop: stop.clone(), logs_outages: true, ..self.clone() }
    }

    /// The same, for answers that take the ResourceManager a while.
    pub fn unhurried(&self) -> Self {
        Self { answer_timeout: SLOW_ANSWER_TIMEOUT, ..self.clone() }
    }

    /// One try at another daemon, with the same token.
    pub fn at(&self, url: &str) -> Result<Self, Problem> {
        self.check_safe(url)?;
        let urls = Arc::new(Mutex::new(vec![url.into()]));
        Ok(Self { urls, answer_timeout: ANSWER_TIMEOUT, ..self.retrying(Duration::ZERO, Duration::ZERO) })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Problem> {
        decode(&self.get_bytes(path)?)
    }

    pub fn get_bytes(&self, path: &str) -> Result<Vec<u8>, Problem> {
        self.send(&Method::GET, path, &[])
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, Problem> {
        decode(&self.send(&Method::POST, path, &serde_json::to_vec(body).map_err(Problem::internal)?)?)
    }

    pub fn put<T: DeserializeOwned>(&self, path: &str, body: &impl Serialize) -> Result<T, Problem> {
        decode(&self.send(&Method::PUT, path, &serde_json::to_vec(body).map_err(Problem::internal)?)?)
    }

    pub fn delete<T: DeserializeOwned>(&self, path: &str) -> Result<T, Problem> {
        decode(&self.send(&Method::DELETE, path, &[])?)
    }

    fn send(&self, method: &Method, path: &str, body: &[u8]) -> Result<Vec<u8>, Problem> {
        let (start, mut should_log) = (Instant::now(), self.logs_outages);
        loop {
            let mut causes = Vec::new();
            let mut urls = self.urls.lock().unwrap().clone();
            while let Some(url) = urls.get(causes.len()).cloned() {
                match self.try_once(&url, method, path, body, &mut urls) {
                    Err(problem) if problem.is_unavailable() => causes.push(format!("{url}: {problem}")),
                    answer => {
                        urls.rotate_left(causes.len());
                        *self.urls.lock().unwrap() = urls;
                        return answer;
                    }
                }
            }
            let outage = Problem::unavailable(format_args!("no answer from {}", causes.join("; ")));
            if start.elapsed() >= self.patience || !self.stop.sleep(self.pause) {
                return Err(outage);
            } else if std::mem::take(&mut should_log) {
                log(format_args!("{outage}; trying again"));
            }
        }
    }

    /// A standby's redirect adds the active ResourceManager to `urls`.
    fn try_once(
        &self,
        url: &str,
        method: &Method,
        path: &str,
        body: &[u8],
        urls: &mut Vec<String>,
    ) -> Result<Vec<u8>, Problem> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{url}{path}"))
            .header(AUTHORIZATION, &self.authorization)
            .header(CONTENT_TYPE, "application/json")
            .body(body)
            .map_err(|error| Problem::bad_request(format_args!("the token or a name cannot be sent: {error}")))?;
        let request = (self.agent.configure_request(request).timeout_connect(Some(self.answer_timeout)))
            .timeout_recv_response(Some(self.answer_timeout + TIME_PER_BYTE * body.len() as u32))
            .build();
        let mut response = self.agent.run(request).map_err(Problem::unavailable)?;
        let read = response.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec();
        let (status, answer) = (response.status(), read.map_err(Problem::unavailable)?);
        if status == StatusCode::TEMPORARY_REDIRECT {
            let active = response.headers().get(LOCATION).and_then(|to| to.to_str().ok()?.strip_suffix(path));
            if let Some(active) = active.filter(|active| urls.len() == 1 && urls[0] != *active) {
                self.check_safe(active)?;
                urls.push(active.into());
            }
            return Err(Problem::unavailable("it is standby"));
        }
        if status.is_success() { Ok(answer) } else { Err(Problem::from_body(status, &answer)) }
    }

    /// The token must not cross a network in the clear.
    fn check_safe(&self, url: &str) -> Result<(), Problem> {
        let refuse = |cause: &str| Err(Problem::bad_request(format_args!("{url} {cause}")));
        let uri = url.parse::<Uri>().unwrap_or_default();
        match (uri.scheme_str(), uri.authority()) {
            (Some("https"), Some(_)) if self.has_authority => Ok(()),
            (Some("https"), Some(_)) => refuse(&format!("needs {AUTHORITY_KEY}, the certificate to trust")),
            (Some("http"), Some(address)) => match address.as_str().to_socket_addrs().map(Vec::from_iter) {
                Ok(sockets) if is_loopback(&sockets) => Ok(()),
                Ok(_) => refuse(&format!("is not a loopback address, so it needs TLS: set {AUTHORITY_KEY}")),
                Err(error) => refuse(&format!("is not a known HOST:PORT: {error}")),
            },
            _ => refuse("is not an address such as 127.0.0.1:8088"),
        }
    }
}

/// An empty answer reads as JSON's `null`.
fn decode<T: DeserializeOwned>(answer: &[u8]) -> Result<T, Problem> {
    serde_json::from_slice(if answer.is_empty() { b"null" } else { answer })
        .map_err(|error| Problem::internal(format_args!("the answer is not one of this version of yarnsim: {error}")))
}
