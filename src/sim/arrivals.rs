//! Jobs from the workload, held back until their time has come and the jobs that they wait for have succeeded.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Ending;
use super::engine::{Engine, Event};
use crate::am::Spot;
use crate::model::{AppId, InputError, Millis, NEVER};
use crate::rm::{MAX_APP_NUMBER, ResourceManager};
use crate::scenario::Scenario;
use crate::workload::{DEFAULT_RACK, Host, Job, JobStream};

pub(super) struct Arrivals {
    stream: JobStream,
    next: Option<Arc<Job>>,
    arrived: u32,
    numbered: u32,
    /// Whether each ended job succeeded. `None` for a generated workload, in which no job waits for another.
    outcomes: Option<FxHashMap<String, bool>>,
    /// Jobs whose time has come but whose turn has not, by order of arrival.
    held: BTreeMap<u32, Arc<Job>>,
    /// For the id of a job that has not ended, the held jobs to look at again when it does.
    watchers: FxHashMap<String, Vec<u32>>,
    to_review: VecDeque<u32>,
    /// Jobs that have their numbers, and whose clients wait for a ResourceManager to answer.
    pub deferred: Vec<(AppId, Arc<Job>)>,
}

impl Arrivals {
    /// Starts reading the workload, and says where its hosts are.
    pub fn open(scenario: &Scenario, rm: &mut ResourceManager) -> Result<(Self, Vec<Spot>), InputError> {
        let cluster: Arc<[Host]> =
            scenario.nodes.iter().map(|node| Host { name: node.name.clone(), rack: Some(node.rack.clone()) }).collect();
        let mut stream = scenario.workload.stream(scenario.seed, &cluster)?;
        let by_name: FxHashMap<_, _> = cluster.iter().map(|node| (node.name.to_lowercase(), node)).collect();
        let spots = stream.hosts.iter().map(|host| {
            let host = by_name.get(&host.name.to_lowercase()).copied().unwrap_or(host);
            Spot { host: rm.place(&host.name), rack: rm.place(host.rack.as_deref().unwrap_or(DEFAULT_RACK)) }
        });
        let spots = spots.collect();
        let arrivals = Self {
            next: stream.jobs.next().transpose()?,
            stream,
            arrived: 0,
            numbered: 0,
            outcomes: (!scenario.workload.is_generated()).then(FxHashMap::default),
            held: BTreeMap::new(),
            watchers: FxHashMap::default(),
            to_review: VecDeque::new(),
            deferred: Vec::new(),
        };
        Ok((arrivals, spots))
    }

    #[inline]
    pub fn next_at(&self) -> Millis {
        self.next.as_ref().map_or(NEVER, |job| job.submit_ms)
    }

    /// Whether no further job will be submitted, unless one ends.
    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.next.is_none() && self.to_review.is_empty() && self.deferred.is_empty()
    }
}

impl Engine<'_> {
    pub(super) fn admit_next(&mut self) -> Result<(), InputError> {
        let arrivals = &mut self.arrivals;
        let following = arrivals.stream.jobs.next().transpose()?;
        let Some(job) = std::mem::replace(&mut arrivals.next, following) else { return Ok(()) };
        if arrivals.arrived == MAX_APP_NUMBER {
            return Err(InputError::new(format!("a run can hold at most {MAX_APP_NUMBER} jobs")));
        }
        arrivals.arrived += 1;
        self.review(self.arrivals.arrived, job);
        Ok(())
    }

    pub(super) fn submit_released(&mut self) {
        while let Some(arrival) = self.arrivals.to_review.pop_front() {
            if let Some(job) = self.arrivals.held.remove(&arrival) {
                self.review(arrival, job);
            }
        }
    }

    /// Submits a job, holds it for the first job before it that has not ended, or fails it with one that failed.
    fn review(&mut self, arrival: u32, job: Arc<Job>) {
        self.hope(self.now);
        let outcome = |id: &String| self.arrivals.outcomes.as_ref().and_then(|outcomes| outcomes.get(id)).copied();
        if let Some(failed) = job.after.iter().find(|id| outcome(id) == Some(false)) {
            let ending = Ending::Failed(format!("it waits for {failed}, which did not succeed"));
            let app = self.number(&job);
            self.end_job(app, &job, ending);
        } else if let Some(awaited) = job.after.iter().rfind(|id| outcome(id).is_none()) {
            self.arrivals.watchers.entry(awaited.clone()).or_default().push(arrival);
            self.arrivals.held.insert(arrival, job);
        } else {
            let app = self.number(&job);
            self.submit(app, job);
        }
    }

    fn number(&mut self, job: &Arc<Job>) -> AppId {
        self.arrivals.numbered += 1;
        let app = AppId(self.arrivals.numbered);
        self.observer.submitted(self.now, app, job);
        app
    }

    pub(super) fn end_job(&mut self, app: AppId, job: &Job, ending: Ending) {
        if let Some(outcomes) = &mut self.arrivals.outcomes {
            outcomes.insert(job.id.clone(), ending == Ending::Succeeded);
        }
        if let Some(watchers) = self.arrivals.watchers.remove(&job.id) {
            self.arrivals.to_review.extend(watchers);
            let at = self.schedule(1, Event::Release);
            self.hope(at);
        }
        self.observer.ended(self.now, app, ending);
    }

    /// Reports the jobs that still wait for others when the run is over.
    pub(super) fn abandon_dependents(&mut self) {
        for job in std::mem::take(&mut self.arrivals.held).into_values() {
            let app = self.number(&job);
            let cause = format!("it waits for {}, and not all of that finished", job.after.join(", "));
            self.observer.ended(self.now, app, Ending::Unfinished(cause));
        }
    }
}
