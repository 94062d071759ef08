//! Workloads drawn from distributions, one job at a time.

mod arrivals;
mod description;
pub(super) mod distribution;
mod kind;
mod names;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

pub use description::Description;

use super::Jobs;
use super::about::Demands;
use super::limits::{self, MAX_GENERATED_JOBS, MAX_KINDS};
use crate::model::{InputError, Millis, TomlFile, random};
use arrivals::Curve;
use description::Names;
use distribution::Weighted;
use kind::Kind;

/// A checked description.
#[derive(Debug)]
pub struct Generator {
    /// Tells it from other descriptions in the same workload.
    number: usize,
    jobs: u64,
    curve: Curve,
    kinds: Weighted<Kind>,
}

impl Generator {
    pub fn parse(path: &Path, text: &str, number: usize) -> Result<Self, InputError> {
        let file = TomlFile::new(path, text);
        let stated: Description = file.parse()?;
        let at = |span: Range<usize>| {
            let origin = file.origin(span);
            move |error: InputError| error.at(origin)
        };
        let jobs = limits::within("`jobs`", *stated.jobs.get_ref(), 1, MAX_GENERATED_JOBS);
        let jobs = jobs.map_err(at(stated.jobs.span()))? as u64;
        let duration_ms = stated.duration.get_ref().0;
        let curve = match &stated.daily_curve {
            Some(rates) => Curve::new(rates.get_ref(), duration_ms).map_err(at(rates.span()))?,
            None => Curve::new(&[1.0], duration_ms)?,
        };
        let [queues, users] = [&stated.queues, &stated.users].map(|names| match names {
            Some(names) => names::choice(names.get_ref()).map(Arc::new).map_err(at(names.span())),
            None => names::choice(&Names::One("default".into())).map(Arc::new),
        });
        let (queues, users) = (queues?, users?);
        limits::at_most(stated.kind.len(), MAX_KINDS, "kinds of job")?;
        let kinds = stated.kind.iter();
        let kinds = kinds.map(|kind| Kind::new(kind.get_ref(), &queues, &users, &file).map_err(at(kind.span())));
        let shares = stated.kind.iter().map(|kind| kind.get_ref().share.unwrap_or(1.0));
        Ok(Self { number, jobs, curve, kinds: Weighted::new(kinds.collect::<Result<_, _>>()?, shares)? })
    }

    pub fn add_demands(&self, demands: &mut Demands) {
        self.kinds.things().iter().for_each(|kind| kind.add_demands(demands));
    }

    pub fn expected_before(&self, ms: Millis) -> f64 {
        self.jobs as f64 * self.curve.fraction_before(ms)
    }

    /// The jobs for `seed`, with replicas among `hosts`.
    pub fn jobs(self: &Arc<Self>, seed: u64, hosts: Range<u32>) -> Jobs {
        let generator = self.clone();
        let first_stream = (self.number as u64) << 40;
        let arrivals = self.curve.clone().arrivals(self.jobs, random::stream(seed, "arrivals", first_stream));
        Box::new(arrivals.zip(0..).map(move |(submit_ms, serial)| {
            let mut rng = random::stream(seed, "job", first_stream + serial);
            // A stream of their own, so that the size of the cluster changes nothing but the replicas.
            let mut placer = kind::Placer::new(random::stream(seed, "replicas", first_stream + serial), hosts.clone());
            let mut job = generator.kinds.draw(&mut rng).draw(&mut rng, &mut placer);
            job.submit_ms = submit_ms;
            job.id = match generator.number {
                0 => format!("{}_{serial}", job.id),
                number => format!("{}_{number}.{serial}", job.id),
            };
            Arc::new(job)
        }))
    }
}
