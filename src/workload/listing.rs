//! The jobs that files list, as they are kept between passes.
//!
//! A [`Job`] takes some 800 bytes, and a row of a table states one in 40. So a row is kept as what sets it apart from
//! a template, and becomes a job only as it is streamed.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::about::{Demands, largest};
use super::{Job, Jobs, Tasks};
use crate::model::{Millis, prefetch, trimmed};

/// How many jobs ahead a row is fetched. The rows of a file that was not in order of time lie scattered in memory.
const AHEAD: usize = 16;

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

/// A job of one or two stages of equal tasks, in 104 bytes.
#[derive(Debug)]
pub(super) struct Row {
    /// A position in the listing's templates.
    pub template: u32,
    pub texts: Texts,
    pub user: Arc<str>,
    pub queue: Arc<str>,
    pub deadline_ms: Option<Millis>,
    /// For each stage of the template, how many tasks it has and how long each runs.
    pub counts: [u32; 2],
    pub durations_ms: [Millis; 2],
}

/// A row's id, its name and the jobs that it waits for, end to end in one allocation.
#[derive(Debug)]
pub(super) struct Texts {
    all: Box<str>,
    id_end: u32,
    name_end: u32,
}

impl Texts {
    /// `name` is empty if there is none. `after` lists ids between commas, semicolons or bars.
    #[inline]
    pub fn new(id: &str, name: &str, after: &str) -> Self {
        let mut all = String::with_capacity(id.len() + name.len() + after.len());
        [id, name, after].into_iter().filter(|part| !part.is_empty()).for_each(|part| all.push_str(part));
        Self { all: all.into(), id_end: id.len() as u32, name_end: (id.len() + name.len()) as u32 }
    }

    #[inline]
    fn id(&self) -> &str {
        &self.all[..self.id_end as usize]
    }

    fn name(&self) -> &str {
        &self.all[self.id_end as usize..self.name_end as usize]
    }

    #[inline]
    fn after(&self) -> &str {
        &self.all[self.name_end as usize..]
    }
}

#[inline]
fn ids_in(mut list: &str) -> impl Iterator<Item = &str> {
    // Splitting at a set of characters would decode each of them.
    let pieces = std::iter::from_fn(move || {
        let end = list.bytes().position(|byte| matches!(byte, b',' | b';' | b'|')).unwrap_or(list.len());
        let piece = (!list.is_empty()).then(|| trimmed(&list[..end]));
        list = list.get(end + 1..).unwrap_or_default();
        piece
    });
    pieces.filter(|id| !id.is_empty())
}

impl Row {
    /// Makes this row's job out of its template, or out of another job of that template.
    fn fill(&self, submit_ms: Millis, job: &mut Job) {
        self.texts.id().clone_into(&mut job.id);
        job.name = Some(self.texts.name()).filter(|name| !name.is_empty()).map(String::from);
        for (name, own) in [(&mut job.user, &self.user), (&mut job.queue, &self.queue)] {
            if !Arc::ptr_eq(name, own) {
                *name = own.clone();
            }
        }
        (job.submit_ms, job.deadline_ms) = (submit_ms, self.deadline_ms);
        job.after.clear();
        ids_in(self.texts.after()).for_each(|id| job.after.push(id.into()));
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
            Self::Row(_, row) => row.texts.id(),
        }
    }

    pub fn rename(&mut self, id: String) {
        match self {
            Self::Whole(job) => Arc::make_mut(job).id = id,
            Self::Row(_, row) => row.texts = Texts::new(&id, row.texts.name(), row.texts.after()),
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
    pub fn after(&self) -> impl Iterator<Item = &str> {
        let (ids, list) = match self {
            Self::Whole(job) => (&job.after[..], ""),
            Self::Row(_, row) => (&[][..], row.texts.after()),
        };
        ids.iter().map(String::as_str).chain(ids_in(list))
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
        // Rows share their names, and an address is quicker to look up than a name.
        let mut seen = FxHashSet::default();
        for entry in &self.entries {
            match entry {
                Entry::Whole(job) => demands.add(&job.queue, job.container_sizes()),
                Entry::Row(_, row) if !seen.insert((row.queue.as_ptr(), row.template)) => {}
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
        Box::new((0..self.entries.len()).map(move |position| {
            self.row(position + AHEAD).into_iter().for_each(prefetch);
            self.row(position + AHEAD / 2).into_iter().for_each(|row| prefetch(&*row.texts.all));
            match &self.entries[position] {
                Entry::Whole(job) => job.clone(),
                Entry::Row(submit_ms, row) => {
                    row.fill(*submit_ms, Arc::make_mut(&mut latest[row.template as usize]));
                    latest[row.template as usize].clone()
                }
            }
        }))
    }

    #[inline]
    fn row(&self, position: usize) -> Option<&Row> {
        match self.entries.get(position)? {
            Entry::Whole(_) => None,
            Entry::Row(_, row) => Some(row),
        }
    }
}
