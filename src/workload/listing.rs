//! The jobs that files list, as they are kept between passes.
//!
//! A [`Job`] takes some 800 bytes, and a row of a table states one in 40. So a row is kept as what sets it apart from
//! a template, and becomes a job only as it is streamed.

use std::sync::Arc;

use super::about::{Demands, largest};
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
    /// With its submission time, which is sorted and shifted without a visit to each row.
    Row(Millis, Box<Row>),
}

/// A job of one or two stages of equal tasks, in 128 bytes.
#[derive(Debug)]
pub(super) struct Row {
    /// A position in the listing's templates.
    pub template: u32,
    pub id: Box<str>,
    pub name: Option<Box<str>>,
    pub user: Arc<str>,
    pub queue: Arc<str>,
    pub after: Box<[String]>,
    pub deadline_ms: Option<Millis>,
    /// For each stage of the template, how many tasks it has and how long each runs.
    pub counts: [u32; 2],
    pub durations_ms: [Millis; 2],
}

impl Row {
    /// Makes this row's job out of its template, or out of another job of that template.
    fn fill(&self, submit_ms: Millis, job: &mut Job) {
        (*self.id).clone_into(&mut job.id);
        job.name = self.name.as_deref().map(String::from);
        for (name, own) in [(&mut job.user, &self.user), (&mut job.queue, &self.queue)] {
            if !Arc::ptr_eq(name, own) {
                *name = own.clone();
            }
        }
        (job.submit_ms, job.deadline_ms) = (submit_ms, self.deadline_ms);
        self.after[..].clone_into(&mut job.after);
        for (stage, (count, duration_ms)) in job.stages.iter_mut().zip(self.counts.into_iter().zip(self.durations_ms)) {
            stage.tasks = Tasks::equal(count as usize, duration_ms);
        }
    }
}

impl From<Job> for Entry {
    fn from(mut job: Job) -> Self {
        job.stages.shrink_to_fit();
        Self::Whole(Arc::new(job))
    }
}

impl Entry {
    #[inline]
    pub fn id(&self) -> &str {
        match self {
            Self::Whole(job) => &job.id,
            Self::Row(_, row) => &row.id,
        }
    }

    pub fn rename(&mut self, id: String) {
        match self {
            Self::Whole(job) => Arc::make_mut(job).id = id,
            Self::Row(_, row) => row.id = id.into(),
        }
    }

    #[inline]
    pub fn queue(&self) -> &Arc<str> {
        match self {
            Self::Whole(job) => &job.queue,
            Self::Row(_, row) => &row.queue,
        }
    }

    #[inline]
    pub fn submit_ms(&self) -> Millis {
        match self {
            Self::Whole(job) => job.submit_ms,
            Self::Row(submit_ms, _) => *submit_ms,
        }
    }

    pub fn submit_earlier(&mut self, by_ms: Millis) {
        match self {
            Self::Whole(job) => Arc::make_mut(job).submit_ms -= by_ms,
            Self::Row(submit_ms, _) => *submit_ms -= by_ms,
        }
    }

    #[inline]
    pub fn after(&self) -> &[String] {
        match self {
            Self::Whole(job) => &job.after,
            Self::Row(_, row) => &row.after,
        }
    }

    pub fn task_count(&self) -> usize {
        match self {
            Self::Whole(job) => job.task_count(),
            Self::Row(_, row) => row.counts.iter().map(|&count| count as usize).sum(),
        }
    }
}

impl Listing {
    pub fn stage_count(&self, entry: &Entry) -> usize {
        match entry {
            Entry::Whole(job) => job.stages.len(),
            Entry::Row(_, row) => self.templates[row.template as usize].stages.len(),
        }
    }

    pub fn add_demands(&self, demands: &mut Demands) {
        let largest: Vec<_> = self.templates.iter().map(|job| largest(job.container_sizes())).collect();
        for entry in &self.entries {
            match entry {
                Entry::Whole(job) => demands.add(&job.queue, job.container_sizes()),
                Entry::Row(_, row) => demands.add(&row.queue, [&largest[row.template as usize]]),
            }
        }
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
            Entry::Row(submit_ms, row) => {
                row.fill(*submit_ms, Arc::make_mut(&mut latest[row.template as usize]));
                latest[row.template as usize].clone()
            }
        }))
    }
}
