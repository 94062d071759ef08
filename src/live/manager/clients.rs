//! The ResourceManager's side of what users and administrators ask for.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::active::Active;
use super::journal::{Blob, encode};
use super::record::{Asked, Record};
use crate::conf::Site;
use crate::live::ids::check_length;
use crate::live::protocol::{Program, Upload};
use crate::live::rest::{Entry, LocalResource, MAX_UPLOAD_BYTES, NewApplication, SubmissionContext};
use crate::live::{AppName, Problem};
use crate::model::AppId;
use crate::rm::{Call, FinalState, MAX_APP_NUMBER, Reason};

const MAX_TAGS: usize = 100;
/// Fields of a submission that are refused unless they have their default.
const UNSUPPORTED: [&str; 5] = [
    "unmanaged-AM",
    "keep-containers-across-application-attempts",
    "am-container-node-label-expression",
    "attempt-failures-validity-interval",
    "reservation-id",
];

/// A person who has shown a token.
#[derive(Clone, Debug)]
pub(super) struct User {
    pub name: String,
    pub is_owner: bool,
}

impl User {
    pub fn require_admin(&self, site: &Site) -> Result<(), Problem> {
        if self.is_owner || site.admin_acl.admits(&self.name, site.groups.of(&self.name)) {
            return Ok(());
        }
        Err(Problem::forbidden(format_args!("{} is not in yarn.admin.acl", self.name)))
    }
}

/// A submission whose text has been checked.
pub(super) struct Checked {
    id: AppName,
    asked: Asked,
    /// The uploads as a blob, which is empty if there are none.
    files: Vec<u8>,
}

impl Checked {
    pub fn new(user: &User, context: SubmissionContext) -> Result<Self, String> {
        let is_default = |value: &Value| [Value::Null, false.into(), "".into(), (-1).into(), 0.into()].contains(value);
        if let Some(field) = UNSUPPORTED.iter().find(|field| !context.others.get(**field).is_none_or(is_default)) {
            return Err(format!("yarnsim does not support `{field}`"));
        }
        let (spec, stated) = (context.am_container_spec, |text: Option<String>| text.filter(|text| !text.is_empty()));
        let asked = Asked {
            user: user.name.clone(),
            name: stated(context.application_name).unwrap_or_else(|| "N/A".into()),
            kind: stated(context.application_type).unwrap_or_else(|| "YARN".into()),
            tags: context.application_tags.tag.into_vec().iter().map(|tag| tag.to_lowercase()).collect(),
            queue: stated(context.queue).unwrap_or_else(|| "default".into()),
            // Hadoop's client writes -1 for none.
            priority: context.priority.filter(|priority| *priority != -1),
            label: stated(context.app_node_label_expression),
            master: context.resource.into(),
            max_attempts: context.max_app_attempts,
            program: Program {
                command: spec.commands.command.into_vec().join(" "),
                environment: spec.environment.entry.into_vec().into_iter().map(|one| (one.key, one.value)).collect(),
            },
        };
        asked.program.check()?;
        ([&asked.name, &asked.kind, &asked.queue].into_iter().chain(&asked.tags).chain(&asked.label))
            .try_for_each(|name| check_length("a name, type, queue, tag or label", name))?;
        if asked.tags.len() > MAX_TAGS {
            return Err(format!("an application can have at most {MAX_TAGS} tags"));
        }
        Ok(Self { id: context.application_id, asked, files: files(spec.local_resources.entry.into_vec())? })
    }
}

fn files(resources: Vec<Entry<LocalResource>>) -> Result<Vec<u8>, String> {
    let (mut uploads, mut bytes) = (std::collections::BTreeMap::new(), 0);
    for Entry { key: name, value: LocalResource { resource, kind } } in resources {
        check_length("the name of a file", &name)?;
        if ["", ".", ".."].contains(&name.as_str()) || name.contains(['/', '\0']) || uploads.contains_key(&name) {
            return Err(format!("`{name}` is given twice, or is not the name of a file in a work folder"));
        }
        let Some((_, base64)) = resource.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,")) else {
            return Err(format!("nodes fetch nothing from elsewhere: upload `{name}` as `data:;base64,...`"));
        };
        bytes += BASE64_STANDARD.decode(base64).map_err(|error| format!("the file `{name}`: {error}"))?.len();
        if bytes > MAX_UPLOAD_BYTES {
            return Err(format!("the files are above the limit of {} MB", MAX_UPLOAD_BYTES >> 20));
        }
        let is_archive = match kind.as_deref() {
            None | Some("FILE") => false,
            Some("ARCHIVE") => true,
            Some(_) => return Err(format!("the type of `{name}` must be FILE or ARCHIVE")),
        };
        uploads.insert(name.clone(), Upload { name, is_archive, base64: base64.into() });
    }
    Ok(if uploads.is_empty() { Vec::new() } else { encode(&uploads.into_values().collect::<Vec<_>>()) })
}

impl Active {
    pub fn record_of(&self, app: AppName) -> Result<&Record, Problem> {
        let record = self.apps.get(&app.id).map(|entry| &entry.record).filter(|record| record.id == app);
        record.ok_or_else(|| Problem::not_found(format_args!("{app} is not known")))
    }

    /// The record, if the user may change the application and read its logs.
    pub fn record_for(&self, user: &User, app: AppName) -> Result<&Record, Problem> {
        let (record, cluster) = (self.record_of(app)?, self.rm.cluster());
        let administers = |queue| self.rm.policy().may_administer(cluster, queue, &user.name);
        let is_allowed = !cluster.site.acls_enabled
            || user.name == record.asked.user
            || user.require_admin(&cluster.site).is_ok()
            || cluster.queues.find(&record.asked.queue).is_some_and(administers);
        let refusal = || Problem::forbidden(format_args!("{} neither owns {app} nor administers its queue", user.name));
        is_allowed.then_some(record).ok_or_else(refusal)
    }

    pub fn new_application(&mut self) -> Result<NewApplication, Problem> {
        if self.journal.header.last_app == MAX_APP_NUMBER {
            return Err(Problem::conflict(format_args!("all {MAX_APP_NUMBER} numbers are used: format the store")));
        }
        self.journal.header.last_app += 1;
        self.journal.save_header();
        Ok(NewApplication {
            application_id: self.app_name(AppId(self.journal.header.last_app)),
            maximum_resource_capability: self.rm.cluster().maximum_allocation().into(),
        })
    }

    /// As in Hadoop, a queue's refusal is no error here: it makes an application that has failed.
    pub fn submit(&mut self, Checked { id: name, asked, files }: Checked) -> Result<(), Problem> {
        let (header, id) = (self.journal.header, name.id);
        match self.record_of(name) {
            Ok(known) if known.asked.user == asked.user => return Ok(()),
            Err(_) if name.cluster == header.cluster && (header.last_dropped + 1..=header.last_app).contains(&id.0) => {
            }
            _ => return Err(Problem::bad_request(format_args!("{name} is not free: get an id from new-application"))),
        }
        let submission = asked.submission(&self.rm.cluster().site.resource_types).map_err(Problem::bad_request)?;
        self.apps.insert(id, Record::new(name, asked, self.now()).into());
        match self.call(Call::Submit(id, &submission)) {
            Ok(()) => {
                self.edit(id).file_pieces = self.journal.save_blob(Blob::Files, id, &files);
                self.announce(format!("{name} of {} is accepted", submission.user));
            }
            Err(refusal)
                if matches!(refusal.reason, Reason::Queue | Reason::Stopped | Reason::MaxApps | Reason::MaxShare) =>
            {
                self.cause = Some(format!("rejected: {refusal}"));
                self.app_done(id, FinalState::Failed);
                self.cause = None;
            }
            Err(refusal) => {
                self.apps.remove(&id);
                return Err(refusal.into());
            }
        }
        Ok(())
    }

    pub fn kill(&mut self, user: &User, app: AppName, why: Option<String>) -> Result<(), Problem> {
        self.record_for(user, app)?;
        let cause = format!("killed by {}{}", user.name, why.map(|why| format!(": {why}")).unwrap_or_default());
        Ok(self.call_because(cause, Call::Kill(app.id))?)
    }

    /// Makes a call that moves an application or gives it another priority.
    pub fn change(&mut self, user: &User, app: AppName, call: Call<'_>) -> Result<(), Problem> {
        if self.record_for(user, app)?.outcome.is_some() {
            return Err(Problem::bad_request(format_args!("{app} has ended")));
        }
        self.call(call)?;
        self.follow(app.id);
        Ok(())
    }

    pub fn refresh_queues(&mut self) -> Result<(), Problem> {
        let conf = self.context.setup.read_conf().map_err(Problem::bad_request)?;
        if conf.scheduler() != self.rm.conf().scheduler() {
            return Err(Problem::bad_request("another scheduler needs a restart of the ResourceManager"));
        }
        Ok(self.call(Call::Refresh(&conf))?)
    }
}
