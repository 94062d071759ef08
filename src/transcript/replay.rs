//! Feeds a case's calls to our ResourceManager.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use super::answer::write_answer;
use super::line::{AskRow, Line, Op, StoredRow};
use super::wire::Text;
use super::{CALLS_FILE, CONF_FOLDER};
use crate::conf::Conf;
use crate::model::{AppId, Ask, AskKey, Exit, InputError, NEVER, NodeId, Origin, Resource};
use crate::rm::{
    Call, NodeRegistration, Pace, Reason, Request, ResourceManager, StoredApp, Submission, Survivor, Tick,
};

/// The longest line of calls.
const MAX_LINE_BYTES: u64 = 64 << 20;

/// Writes to `out` what the case's `answers.jsonl` should hold. The calls may be in `calls.jsonl.gz`.
pub fn replay(case: &Path, out: &mut impl Write) -> Result<(), InputError> {
    let mut files = ConfFiles { case, by_name: BTreeMap::new() };
    files.overlay(CONF_FOLDER)?;
    let rm = ResourceManager::new(&files.load()?, Pace::Every)?;
    let mut player = Player { rm, files, out, number: 0 };
    let (path, mut calls) = open_calls(case)?;
    let origin = Origin::file(&path);
    let mut text = String::new();
    loop {
        text.clear();
        player.number += 1;
        let played = match calls.by_ref().take(MAX_LINE_BYTES).read_line(&mut text) {
            Ok(0) => return Ok(()),
            Ok(bytes) if bytes as u64 == MAX_LINE_BYTES => Err(format!("the line is over {MAX_LINE_BYTES} bytes")),
            Ok(_) => player.play(text.trim_start_matches('\u{feff}').trim()),
            Err(error) => Err(error.to_string()),
        };
        played.map_err(|cause| InputError::new(cause).at(origin.at_line(player.number)))?;
    }
}

fn open_calls(case: &Path) -> Result<(PathBuf, Box<dyn BufRead>), InputError> {
    let plain = case.join(CALLS_FILE);
    let compressed = plain.with_added_extension("gz");
    if compressed.exists() && !plain.exists() {
        let file = File::open(&compressed).map_err(|error| InputError::io(&compressed, &error))?;
        return Ok((compressed, Box::new(BufReader::new(MultiGzDecoder::new(file)))));
    }
    let file = File::open(&plain).map_err(|error| InputError::io(&plain, &error))?;
    Ok((plain, Box::new(BufReader::with_capacity(1 << 16, file))))
}

/// The configuration files in force. A refresh copies a folder over them.
struct ConfFiles<'a> {
    case: &'a Path,
    by_name: BTreeMap<OsString, PathBuf>,
}

impl ConfFiles<'_> {
    fn overlay(&mut self, folder: &str) -> Result<(), InputError> {
        let folder = self.case.join(folder);
        let entries = fs::read_dir(&folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let entries = entries.map_err(|error| {
            InputError::io(&folder, &error).help("a case is a folder that holds conf/ and calls.jsonl")
        })?;
        let files = entries.iter().map(|entry| (entry.file_name(), entry.path()));
        self.by_name.extend(files.filter(|(_, path)| path.extension().is_some_and(|extension| extension == "xml")));
        Ok(())
    }

    fn load(&self) -> Result<Conf, InputError> {
        Conf::load(&self.by_name.values().cloned().collect::<Vec<_>>())
    }
}

struct Player<'a, W> {
    rm: ResourceManager,
    files: ConfFiles<'a>,
    out: &'a mut W,
    /// The line being played, from 1.
    number: usize,
}

impl<W: Write> Player<'_, W> {
    fn play(&mut self, text: &str) -> Result<(), String> {
        if text.is_empty() {
            return Ok(());
        }
        let line: Line<'_> = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if !(0..NEVER).contains(&line.t) {
            return Err(format!("the time {} is out of range", line.t));
        }
        let app = || required(&line.app, "app").copied().map(AppId);
        match line.op {
            Op::AddLabel => {
                let name = required(&line.label, "label")?;
                self.call(&line, Call::AddLabel { name, exclusive: line.exclusive.unwrap_or(true) })
            }
            Op::AddNode => self.add_node(&line),
            Op::RemoveNode => self.call(&line, Call::RemoveNode(self.node(&line)?)),
            Op::Decommission => self.call(&line, Call::Decommission(self.node(&line)?)),
            Op::Recommission => self.call(&line, Call::Recommission(self.node(&line)?)),
            Op::NodeHeartbeat => {
                let launched: &Vec<_> = &line.launched.iter().map(|id| id.0).collect();
                let completed: &Vec<_> = &line.completed.iter().map(|end| (end.id.0, Exit(end.exit))).collect();
                self.call(&line, Call::Heartbeat { node: self.node(&line)?, launched, completed, periodic: false })
            }
            Op::Submit => self.call(&line, Call::Submit(app()?, &self.submission(&line)?)),
            Op::Register => self.call(&line, Call::Register(app()?)),
            Op::Allocate => {
                let request = self.request(&line)?;
                self.call(&line, Call::Allocate(app()?, &request))
            }
            Op::Finish => self.call(&line, Call::Finish(app()?)),
            Op::Kill => self.call(&line, Call::Kill(app()?)),
            Op::Move => self.call(&line, Call::Move(app()?, required(&line.queue, "queue")?)),
            Op::SetPriority => self.call(&line, Call::SetPriority(app()?, *required(&line.priority, "priority")?)),
            Op::ExpireMaster => self.call(&line, Call::ExpireMaster(app()?)),
            Op::ExpireContainer => self.call(&line, Call::ExpireContainer(required(&line.id, "id")?.0)),
            Op::Tick => {
                let task: &str = required(&line.task, "task")?;
                let tick = Tick::ALL.into_iter().find(|tick| tick.name() == task);
                self.call(&line, Call::Tick(tick.ok_or_else(|| format!("unknown task {task:?}"))?))
            }
            Op::RefreshQueues => self.refresh(&line),
            Op::Restart => {
                let apps = &line.stored.iter().map(|row| self.stored(row)).collect::<Result<Vec<_>, _>>()?;
                self.call(&line, Call::Restart { epoch: *required(&line.epoch, "epoch")?, apps })
            }
        }
    }

    fn call(&mut self, line: &Line<'_>, call: Call<'_>) -> Result<(), String> {
        match self.rm.handle(line.t, call) {
            Err(refusal) if refusal.reason == Reason::Misuse => Err(refusal.detail),
            outcome => {
                write_answer(self.out, self.number, &call, &outcome, &self.rm).map_err(|error| error.to_string())
            }
        }
    }

    fn add_node(&mut self, line: &Line<'_>) -> Result<(), String> {
        let survivors = line.survivors.iter().map(|row| {
            let size = row.resource.resolve(&self.rm.cluster().site.resource_types)?;
            let key = AskKey { priority: row.priority, request: row.request };
            Ok(Survivor { id: row.id.0, key, size, exit: row.exit.map(Exit) })
        });
        let survivors = &survivors.collect::<Result<Vec<_>, String>>()?;
        let (name, rack) = (required(&line.node, "node")?, required(&line.rack, "rack")?);
        let (resource, label) = (self.resource(line)?, line.label.as_deref());
        self.call(line, Call::AddNode(NodeRegistration { name, rack, resource, label, survivors }))
    }

    fn refresh(&mut self, line: &Line<'_>) -> Result<(), String> {
        self.files.overlay(required(&line.conf, "conf")?).map_err(|error| error.to_string())?;
        match self.files.load() {
            Ok(conf) => self.call(line, Call::Refresh(&conf)),
            Err(_) => writeln!(self.out, r#"{{"line":{},"rejected":"conf"}}"#, self.number).map_err(|e| e.to_string()),
        }
    }

    fn node(&self, line: &Line<'_>) -> Result<NodeId, String> {
        let name: &str = required(&line.node, "node")?;
        self.rm.cluster().find_node(name).ok_or_else(|| format!("there is no node {name:?}"))
    }

    fn resource(&self, line: &Line<'_>) -> Result<Resource, String> {
        required(&line.resource, "resource")?.resolve(&self.rm.cluster().site.resource_types)
    }

    fn submission(&self, line: &Line<'_>) -> Result<Submission, String> {
        let user: &str = required(&line.user, "user")?;
        Ok(Submission {
            user: user.into(),
            queue: line.queue.as_deref().unwrap_or("default").into(),
            name: line.name.as_deref().unwrap_or(Submission::DEFAULT_NAME).into(),
            master: self.resource(line)?,
            priority: line.priority,
            label: line.label.as_deref().map(Into::into),
            max_attempts: line.max_attempts,
            lifetime_ms: line.lifetime_ms.map(|lifetime| lifetime.clamp(0, NEVER)),
        })
    }

    fn stored(&self, row: &StoredRow<'_>) -> Result<StoredApp, String> {
        // Hadoop counts them in an int, and the ResourceManager goes on counting.
        if i32::try_from(row.attempt.max(row.failures)).is_err() {
            return Err("the attempt or the failures of a stored application are out of range".into());
        }
        Ok(StoredApp {
            id: AppId(*required(&row.submit.app, "app")?),
            submission: self.submission(&row.submit)?,
            submitted_at: row.submit.t,
            attempt: row.attempt,
            failures: row.failures,
            master: row.master.map(|id| id.0),
            is_finishing: row.finishing,
        })
    }

    fn request(&mut self, line: &Line<'_>) -> Result<Request, String> {
        let asks = line.asks.iter().map(|row| self.ask(row)).collect::<Result<_, _>>()?;
        let mut places = |names: &[Text<'_>]| names.iter().map(|name| self.rm.place(name)).collect();
        Ok(Request {
            asks,
            release: line.release.iter().map(|id| id.0).collect(),
            blacklist: places(&line.blacklist),
            unblacklist: places(&line.unblacklist),
            wants_headroom: true,
        })
    }

    fn ask(&mut self, row: &AskRow<'_>) -> Result<Ask, String> {
        Ok(Ask {
            key: AskKey { priority: row.priority, request: row.request.unwrap_or(-1) },
            place: self.rm.place(&row.location),
            size: row.resource.resolve(&self.rm.cluster().site.resource_types)?,
            count: row.count,
            relax: row.relax.unwrap_or(true),
            label: row.label.as_deref().map(|label| self.rm.label(label)),
        })
    }
}

fn required<'a, T>(field: &'a Option<T>, name: &str) -> Result<&'a T, String> {
    field.as_ref().ok_or_else(|| format!("this call needs the field `{name}`"))
}
