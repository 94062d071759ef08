//! The jobs that files list, as they are kept between passes.
//!
//! A [`Job`] takes some 800 bytes, and a row of a table states one in 40. So a row is kept as what sets it apart from
//! a template, and becomes a job only as it is streamed.

use std::sync::Arc;

use super::about::Demands;
use super::{Job, Jobs, Tasks};
use crate::model::Millis;

#[derive(Debug, Default)]
pub(super) struct Listing {
    pub entries: Vec<Entry>,
    pub templates: Vec<Arc<Job>>,
}

#[derive(Debug)]
pub(super) enum Entry {
    Whole(Arc<Job>),
    Row(Box<Row>),
}

/// A job of one or two stages of equal tasks, which waits for no other job.
#[derive(Debug)]
pub(super) struct Row {
    /// A position in the listing's templates.
    pub template: usize,
    pub id: Box<str>,
    pub name: Option<Box<str>>,
    pub user: Arc<str>,
    pub queue: Arc<str>,
    pub submit_ms: Millis,
    pub deadline_ms: Option<Millis>,
    /// For each stage of the template, how many tasks it has and how long each runs.
    pub tasks: [(usize, Millis); 2],
}

impl Row {
    /// Makes this row's job out of its template, or out of another job of that template.
    pub fn fill(&self, job: &mut Job) {
        (*self.id).clone_into(&mut job.id);
        job.name = self.name.as_deref().map(String::from);
        for (name, own) in [(&mut job.user, &self.user), (&mut job.queue, &self.queue)] {
            if !Arc::ptr_eq(name, own) {
                *name = own.clone();
            }
        }
        (job.submit_ms, job.deadline_ms) = (self.submit_ms, self.deadline_ms);
        for (stage, &(count, duration_ms)) in job.stages.iter_mut().zip(&self.tasks) {
            stage.tasks = Tasks::equal(count, duration_ms);
        }
    }
}

impl From<Job> for Entry {
    fn from(mut job: Job) -> Self {
        job.stages.shrink_to_fit();
        Self::Whole(Arc::new(job))
    }
}

impl From<Row> for Entry {
    fn from(row: Row) -> Self {
        Self::Row(Box::new(row))
    }
}

impl Entry {
    pub fn id(&self) -> &str {
        match self {
            Self::Whole(job) => &job.id,
            Self::Row(row) => &row.id,
        }
    }

    pub fn rename(&mut self, id: String) {
        match self {
            Self::Whole(job) => Arc::make_mut(job).id = id,
            Self::Row(row) => row.id = id.into(),
        }
    }

    pub fn queue(&self) -> &Arc<str> {
        match self {
            Self::Whole(job) => &job.queue,
            Self::Row(row) => &row.queue,
        }
    }

    pub fn submit_ms(&self) -> Millis {
        match self {
            Self::Whole(job) => job.submit_ms,
            Self::Row(row) => row.submit_ms,
        }
    }

    pub fn submit_earlier(&mut self, by_ms: Millis) {
        match self {
            Self::Whole(job) => Arc::make_mut(job).submit_ms -= by_ms,
            Self::Row(row) => row.submit_ms -= by_ms,
        }
    }

    pub fn after(&self) -> &[String] {
        match self {
            Self::Whole(job) => &job.after,
            Self::Row(_) => &[],
        }
    }

    pub fn task_count(&self) -> usize {
        match self {
            Self::Whole(job) => job.task_count(),
            Self::Row(row) => row.tasks.iter().map(|(count, _)| count).sum(),
        }
    }
}

impl Listing {
    /// A job with the stages and sizes of `entry`.
    pub fn outline<'a>(&'a self, entry: &'a Entry) -> &'a Job {
        match entry {
            Entry::Whole(job) => job,
            Entry::Row(row) => &self.templates[row.template],
        }
    }

    pub fn add_demands(&self, demands: &mut Demands) {
        self.entries.iter().for_each(|entry| demands.add(entry.queue(), self.outline(entry).container_sizes()));
    }

    pub fn sort(&mut self) {
        if !self.entries.is_sorted_by_key(Entry::submit_ms) {
            self.entries.sort_by_cached_key(Entry::submit_ms);
        }
    }

    pub fn jobs(self: Arc<Self>) -> Jobs {
        // Where the reader has let go of a template's last job, the next takes its memory.
        let mut latest = self.templates.clone();
        Box::new((0..self.entries.len()).map(move |position| match &self.entries[position] {
            Entry::Whole(job) => job.clone(),
            Entry::Row(row) => {
                row.fill(Arc::make_mut(&mut latest[row.template]));
                latest[row.template].clone()
            }
        }))
    }
}
