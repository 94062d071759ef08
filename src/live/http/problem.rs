//! A request that failed, in the shape that Hadoop's REST API gives it.

use std::fmt::{self, Display};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};

use crate::live::protocol::shortened;
use crate::model::InputError;
use crate::rm::{Reason, Refusal};

const NOT_REGISTERED: &str = "NotRegisteredException";

/// Why a request was refused, or could not be delivered.
#[derive(Clone, Debug)]
pub struct Problem {
    pub status: StatusCode,
    exception: String,
    pub message: String,
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    #[serde(rename = "RemoteException")]
    inside: Remote,
}

#[derive(Serialize, Deserialize)]
struct Remote {
    exception: String,
    message: String,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, message: impl Display) -> Self {
        let exception = format!("{}Exception", status.canonical_reason().unwrap_or_default().replace(' ', ""));
        Self { status, exception, message: shortened(message.to_string()) }
    }

    pub(crate) fn bad_request(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(crate) fn unauthorized() -> Self {
        let message = "the token is missing, or is not of this cluster: send `Authorization: Bearer TOKEN`";
        Self::new(StatusCode::UNAUTHORIZED, message)
    }

    pub(crate) fn forbidden(message: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub(crate) fn not_found(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub(crate) fn conflict(message: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    /// Worth trying again, here or at another ResourceManager.
    pub(crate) fn unavailable(message: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    pub(crate) fn internal(message: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }

    /// Tells a node or an ApplicationMaster to register (again).
    pub(crate) fn not_registered() -> Self {
        Self { exception: NOT_REGISTERED.into(), ..Self::conflict("register first") }
    }

    pub(crate) fn is_not_registered(&self) -> bool {
        self.exception == NOT_REGISTERED
    }

    pub(crate) fn is_unavailable(&self) -> bool {
        self.status == StatusCode::SERVICE_UNAVAILABLE
    }

    pub(crate) fn into_error(self) -> InputError {
        InputError::new(self.message)
    }

    pub(super) fn from_body(status: StatusCode, body: &[u8]) -> Self {
        match serde_json::from_slice(body) {
            Ok(Envelope { inside: Remote { exception, message } }) => Self { status, exception, message },
            Err(_) => Self::new(status, format!("{status}: {}", String::from_utf8_lossy(body)).trim_end_matches(": ")),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, exception, message } = self;
        (status, Json(Envelope { inside: Remote { exception, message } })).into_response()
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        match refusal.reason {
            Reason::NotRegistered => Self::not_registered(),
            Reason::Acl => Self::forbidden(refusal),
            _ => Self::bad_request(refusal),
        }
    }
}

impl Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}
