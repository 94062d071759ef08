//! The cluster's secret, and the tokens and grants that it signs.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use ring::hmac;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::ids::{AttemptName, check_plain};
use crate::model::{InputError, Origin};

const SECRET_FILE: &str = "secret";
const SECRET_BYTES: usize = 32;

/// Whom a token stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Principal {
    /// The user who runs the daemons, and passes every ACL.
    Owner(String),
    User(String),
    /// Reads what another may read. Browsers hold this one, because they send a cookie to every port of a host.
    Viewer(Box<Principal>),
    /// A ResourceManager or NodeManager.
    Daemon,
    Master(AttemptName),
}

impl Principal {
    /// Refuses a name that an ACL could not hold.
    pub fn user(name: &str) -> Result<Self, InputError> {
        check_plain("a user's name", name).map(|()| Self::User(name.into())).map_err(InputError::new)
    }
}

/// A value that can be signed. The purpose keeps one kind from passing for another.
pub trait Signed: Serialize + DeserializeOwned {
    const PURPOSE: &str;
}

impl Signed for Principal {
    const PURPOSE: &str = "token";
}

/// What the daemons of one cluster share.
#[derive(Clone)]
pub struct Secret(hmac::Key);

impl Secret {
    /// The value and its signature, as text that is safe in a header or a URL.
    pub fn sign<T: Signed>(&self, value: &T) -> String {
        let body = BASE64.encode(serde_json::to_vec(value).expect("signed values are plain data"));
        format!("{body}.{}", self.derive(&format!("{} {body}", T::PURPOSE)))
    }

    /// The value, if this secret signed it.
    pub fn verify<T: Signed>(&self, text: &str) -> Option<T> {
        let (body, signature) = text.split_once('.')?;
        hmac::verify(&self.0, format!("{} {body}", T::PURPOSE).as_bytes(), &BASE64.decode(signature).ok()?).ok()?;
        serde_json::from_slice(&BASE64.decode(body).ok()?).ok()
    }

    /// A password for one purpose, which does not give the secret away.
    pub(super) fn derive(&self, purpose: &str) -> String {
        BASE64.encode(hmac::sign(&self.0, purpose.as_bytes()))
    }
}

/// The folder of a cluster's secret, its owner's token, its store and its nodes' files.
#[derive(Clone, Debug)]
pub struct Home(pub PathBuf);

impl Home {
    pub fn token_file(&self) -> PathBuf {
        self.0.join("token")
    }

    /// Holds the address of the ResourceManager that last started here.
    pub(super) fn address_file(&self) -> PathBuf {
        self.0.join("address")
    }

    /// Reads the secret. The first use creates it, and the owner's token.
    pub fn secret(&self) -> Result<Secret, InputError> {
        create_private_folder(&self.0)?;
        let file = self.0.join(SECRET_FILE);
        let text = read_or_create(&file, || BASE64.encode(rand::random::<[u8; SECRET_BYTES]>()))?;
        if text.len() < SECRET_BYTES {
            let error = InputError::new(format!("the secret is shorter than {SECRET_BYTES} characters"));
            return Err(error.at(Origin::file(&file)).help("copy it again, or delete it to have a new one made"));
        }
        let secret = Secret(hmac::Key::new(hmac::HMAC_SHA256, text.as_bytes()));
        let (token_file, token) = (self.token_file(), secret.sign(&Principal::Owner(login_name())));
        if secret.verify::<Principal>(&read_or_create(&token_file, || token.clone())?).is_none() {
            fs::write(&token_file, token + "\n").map_err(|error| InputError::io(&token_file, &error))?;
        }
        Ok(secret)
    }

    /// The secret, if a daemon has made one. A new one would sign tokens that no cluster knows.
    pub fn existing_secret(&self) -> Result<Secret, InputError> {
        let file = self.0.join(SECRET_FILE);
        let missing = |error| InputError::io(&file, &error).help("run this where the ResourceManager runs");
        fs::metadata(&file).map_err(missing).and_then(|_| self.secret())
    }

    /// The token that commands use unless they are given another.
    pub fn token(&self) -> Result<String, InputError> {
        let file = self.token_file();
        fs::read_to_string(&file).map(|text| text.trim().into()).map_err(|error| {
            InputError::io(&file, &error).help("start `yarnsim cluster` first, or put your token in YARNSIM_TOKEN")
        })
    }
}

fn login_name() -> String {
    let user = rustix::process::getuid();
    let named = std::env::var("USER").ok().filter(|name| !name.is_empty());
    named.unwrap_or_else(|| if user.is_root() { "root".into() } else { format!("uid{}", user.as_raw()) })
}

fn read_or_create(file: &Path, content: impl FnOnce() -> String) -> Result<String, InputError> {
    let read = || {
        if !file.exists() {
            create_whole(file, &content())?;
        }
        Ok((fs::read_to_string(file)?, fs::metadata(file)?.permissions().mode()))
    };
    let (text, mode) = read().map_err(|error| InputError::io(file, &error))?;
    if mode & 0o077 != 0 {
        return Err(InputError::new("other users can read this file").at(Origin::file(file)).help("chmod 600 it"));
    }
    Ok(text.trim().into())
}

/// Daemons that start together must end up with the same secret, so the file appears whole and is never replaced.
fn create_whole(file: &Path, content: &str) -> io::Result<()> {
    let draft = file.with_extension(rand::random::<u64>().to_string());
    let mut out = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
    let linked = writeln!(out, "{content}").and_then(|()| out.sync_all()).and_then(|()| fs::hard_link(&draft, file));
    fs::remove_file(&draft)?;
    linked.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

/// Creates a folder, and any missing parent, that only its owner can enter.
pub(super) fn create_private_folder(folder: &Path) -> Result<(), InputError> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|error| InputError::io(folder, &error))
}

/// Keeps every other `daemon` out of a folder until the result is dropped.
pub(super) fn lock_folder(folder: &Path, daemon: &str) -> Result<File, InputError> {
    create_private_folder(folder)?;
    let lock = File::open(folder).map_err(|error| InputError::io(folder, &error))?;
    match lock.try_lock() {
        Ok(()) => Ok(lock),
        Err(TryLockError::Error(error)) => Err(InputError::io(folder, &error)),
        Err(TryLockError::WouldBlock) => {
            Err(InputError::new(format!("another {daemon} is running in this folder")).at(Origin::file(folder)))
        }
    }
}
