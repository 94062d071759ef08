//! Saves a run as a case folder.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::answer::write_answer;
use super::line::{AskRow, Line, Op, StoredRow, SurvivorRow};
use super::wire::{Amounts, Exit, Id, Text};
use super::{ANSWERS_FILE, CALLS_FILE, CONF_FOLDER};
use crate::conf::Conf;
use crate::model::{AppId, Ask, InputError, Millis, NodeId, PlaceId};
use crate::rm::{Call, Cluster, NodeRegistration, Reason, Refusal, ResourceManager, StoredApp, Submission};

/// Writes each call and its answer as they happen. Allocate calls must want their headroom.
#[derive(Debug)]
pub struct Recorder {
    folder: PathBuf,
    calls: BufWriter<File>,
    answers: BufWriter<File>,
    lines: usize,
    confs: usize,
}

impl Recorder {
    /// Starts a case in `folder`, which is created if need be, with the configuration that the run starts from.
    pub fn create(folder: &Path, conf: &Conf) -> Result<Self, InputError> {
        if let Some(file) = [CALLS_FILE, ANSWERS_FILE].map(|name| folder.join(name)).iter().find(|file| file.exists())
            && !folder.join(CONF_FOLDER).is_dir()
        {
            // In a whole case, the configuration shows who wrote it.
            return Err(InputError::not_ours(file));
        }
        conf.write(&folder.join(CONF_FOLDER))?;
        let create = |name| {
            let path = folder.join(name);
            File::create(&path).map(BufWriter::new).map_err(|error| InputError::io(&path, &error))
        };
        Ok(Self {
            folder: folder.into(),
            calls: create(CALLS_FILE)?,
            answers: create(ANSWERS_FILE)?,
            lines: 0,
            confs: 1,
        })
    }

    /// Adds the call that `rm` has just handled. One that made no sense changed nothing, and is left out.
    pub fn record(
        &mut self,
        call: &Call<'_>,
        outcome: &Result<(), Refusal>,
        rm: &ResourceManager,
    ) -> Result<(), InputError> {
        if outcome.as_ref().is_err_and(|refusal| refusal.reason == Reason::Misuse) {
            return Ok(());
        }
        let mut line = Line { t: rm.cluster().now, ..encode(call, rm.cluster()) };
        if let Call::Refresh(conf) = call {
            self.confs += 1;
            let name = format!("{CONF_FOLDER}-{}", self.confs);
            conf.write(&self.folder.join(&name))?;
            line.conf = Some(Text(name.into()));
        }
        self.lines += 1;
        let written = serde_json::to_writer(&mut self.calls, &line)
            .map_err(io::Error::from)
            .and_then(|()| self.calls.write_all(b"\n"))
            .and_then(|()| write_answer(&mut self.answers, self.lines, call, outcome, rm));
        written.map_err(|error| InputError::io(&self.folder, &error))
    }

    /// Puts all that has been recorded on disk.
    pub fn flush(&mut self) -> Result<(), InputError> {
        self.calls.flush().and_then(|()| self.answers.flush()).map_err(|error| InputError::io(&self.folder, &error))
    }
}

fn encode<'a>(call: &Call<'a>, cluster: &'a Cluster) -> Line<'a> {
    let plain = |op| Line { op, ..Line::default() };
    let of_app = |op, app: AppId| Line { app: Some(app.0), ..plain(op) };
    let of_node = |op, node: NodeId| Line { node: Some(cluster.node_name(node).into()), ..plain(op) };
    let names = |places: &[PlaceId]| places.iter().map(|place| cluster.place_name(*place).into()).collect();
    match *call {
        Call::AddLabel { name, exclusive } => {
            Line { label: Some(name.into()), exclusive: Some(exclusive), ..plain(Op::AddLabel) }
        }
        Call::AddNode(registration) => encode_node(&registration, cluster),
        Call::RemoveNode(node) => of_node(Op::RemoveNode, node),
        Call::Decommission(node) => of_node(Op::Decommission, node),
        Call::Recommission(node) => of_node(Op::Recommission, node),
        Call::Heartbeat { node, launched, completed, .. } => Line {
            launched: launched.iter().copied().map(Id).collect(),
            completed: completed.iter().copied().map(Exit::from).collect(),
            ..of_node(Op::NodeHeartbeat, node)
        },
        Call::Submit(app, submission) => encode_submission(app, submission, cluster),
        Call::Register(app) => of_app(Op::Register, app),
        Call::Allocate(app, request) => Line {
            asks: request.asks.iter().map(|ask| encode_ask(ask, cluster)).collect(),
            release: request.release.iter().copied().map(Id).collect(),
            blacklist: names(&request.blacklist),
            unblacklist: names(&request.unblacklist),
            ..of_app(Op::Allocate, app)
        },
        Call::Finish(app) => of_app(Op::Finish, app),
        Call::Kill(app) => of_app(Op::Kill, app),
        Call::Move(app, queue) => Line { queue: Some(queue.into()), ..of_app(Op::Move, app) },
        Call::SetPriority(app, priority) => Line { priority: Some(priority), ..of_app(Op::SetPriority, app) },
        Call::ExpireMaster(app) => of_app(Op::ExpireMaster, app),
        Call::ExpireContainer(id) => Line { id: Some(Id(id)), ..plain(Op::ExpireContainer) },
        Call::Tick(tick) => Line { task: Some(tick.name().into()), ..plain(Op::Tick) },
        Call::Refresh(_) => plain(Op::RefreshQueues),
        Call::Restart { epoch, apps } => {
            let stored = apps.iter().map(|app| encode_stored(app, cluster)).collect();
            Line { epoch: Some(epoch), stored, ..plain(Op::Restart) }
        }
    }
}

fn encode_node<'a>(registration: &NodeRegistration<'a>, cluster: &'a Cluster) -> Line<'a> {
    let types = &cluster.site.resource_types;
    let survivors = registration.survivors.iter().map(|survivor| SurvivorRow {
        id: Id(survivor.id),
        priority: survivor.key.priority,
        request: survivor.key.request,
        resource: Amounts::of(survivor.size, types),
        exit: survivor.exit.map(|exit| exit.0),
    });
    Line {
        op: Op::AddNode,
        node: Some(registration.name.into()),
        rack: Some(registration.rack.into()),
        resource: Some(Amounts::of(registration.resource, types)),
        label: registration.label.map(Text::from),
        survivors: survivors.collect(),
        ..Line::default()
    }
}

fn encode_submission<'a>(app: AppId, submission: &'a Submission, cluster: &'a Cluster) -> Line<'a> {
    Line {
        op: Op::Submit,
        app: Some(app.0),
        user: Some((*submission.user).into()),
        resource: Some(Amounts::of(submission.master, &cluster.site.resource_types)),
        queue: Some((*submission.queue).into()),
        priority: submission.priority,
        label: submission.label.as_deref().map(Text::from),
        name: Some(&*submission.name).filter(|name| *name != Submission::DEFAULT_NAME).map(Text::from),
        max_attempts: submission.max_attempts,
        lifetime_ms: submission.lifetime_ms,
        ..Line::default()
    }
}

fn encode_stored<'a>(app: &'a StoredApp, cluster: &'a Cluster) -> StoredRow<'a> {
    let t: Millis = app.submitted_at;
    StoredRow {
        submit: Line { t, ..encode_submission(app.id, &app.submission, cluster) },
        attempt: app.attempt,
        failures: app.failures,
        master: app.master.map(Id),
        finishing: app.is_finishing,
    }
}

fn encode_ask<'a>(ask: &Ask, cluster: &'a Cluster) -> AskRow<'a> {
    AskRow {
        priority: ask.key.priority,
        location: cluster.place_name(ask.place).into(),
        resource: Amounts::of(ask.size, &cluster.site.resource_types),
        count: ask.count,
        request: (ask.key.request != -1).then_some(ask.key.request),
        relax: (!ask.relax).then_some(false),
        label: ask.label.map(|label| cluster.label_name(label).into()),
    }
}
