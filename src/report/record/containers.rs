//! containers.csv, written a row at a time as containers end.

use std::io::{self, Write};

use crate::model::{Exit, Millis, Resource};
use crate::report::AppRow;
use crate::report::csv::{Csv, Row};
use crate::rm::{Cluster, Container};

pub(super) struct ContainerLog<'a> {
    csv: Csv<&'a mut dyn Write>,
    /// The first error. An observer cannot stop the run, so it is reported at the end.
    outcome: io::Result<()>,
}

#[derive(Default)]
struct Line<'a> {
    id: String,
    app: &'a str,
    queue: &'a str,
    node: &'a str,
    size: Resource,
    is_master: bool,
    locality: &'a str,
    granted_ms: Millis,
    end: Option<(Millis, Exit)>,
}

impl<'a> ContainerLog<'a> {
    pub(super) fn new(out: &'a mut dyn Write) -> io::Result<Self> {
        Ok(Self { csv: Csv::new(out, |row| Line::default().fill(row))?, outcome: Ok(()) })
    }

    /// `exit` is `None` for a container that outlasts the run.
    pub(super) fn write(&mut self, cluster: &Cluster, app: &AppRow, container: &Container, exit: Option<Exit>) {
        let line = Line {
            id: container.id.to_string(),
            app: &app.app,
            queue: &app.queue,
            node: cluster.node_name(container.node),
            size: cluster.size(container.size),
            is_master: container.is_master,
            locality: container.locality.name(),
            granted_ms: container.granted_at,
            end: exit.map(|exit| (cluster.now, exit)),
        };
        if self.outcome.is_ok() {
            self.outcome = self.csv.row(|row| line.fill(row));
        }
    }

    pub(super) fn finish(self) -> io::Result<()> {
        self.outcome.and_then(|()| self.csv.finish())
    }
}

impl Line<'_> {
    fn fill(&self, row: &mut Row) {
        row.text("container", &self.id);
        row.text("app", self.app);
        row.text("queue", self.queue);
        row.text("node", self.node);
        row.whole("memory_mb", self.size.memory_mb());
        row.whole("vcores", self.size.vcores());
        row.switch("is_master", self.is_master);
        row.text("locality", self.locality);
        row.whole("granted_ms", self.granted_ms);
        row.whole("end_ms", self.end.map(|(end_ms, _)| end_ms));
        row.whole("exit", self.end.map(|(_, exit)| exit.0.into()));
    }
}
