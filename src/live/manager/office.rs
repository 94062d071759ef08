//! The one thread that owns the ResourceManager: it stands for election, and while it leads it does the jobs that
//! requests bring, a batch to each commit.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::active::Active;
use super::{Context, Role};
use crate::live::store::{Bid, Election, Fault, Standing};
use crate::live::{Problem, Stop, duration};
use crate::model::InputError;

/// How often a leader looks for what is overdue, and a standby for a vacancy.
const ROUND: Duration = Duration::from_millis(100);
const FAULT_PAUSE: Duration = Duration::from_secs(1);
/// How long one that was told to stand by leaves the lead to others.
const ABSTENTION: Duration = Duration::from_secs(5);
const MAX_BATCH: usize = 256;

/// Delivers a job's answer, or else the reason why its effects were not stored.
type Delivery = Box<dyn FnOnce(Option<&Problem>)>;
type Job = Box<dyn FnOnce(&mut Active) -> Delivery + Send>;
pub(super) type Receipt = oneshot::Sender<Result<(), Problem>>;

/// Dropping one unanswered tells its sender that the ResourceManager is not active.
pub(super) enum Message {
    Job(Job),
    BecomeActive(Receipt),
    BecomeStandby(Receipt),
}

impl Context {
    /// Has `work` done on the active ResourceManager, and returns once its effects are stored.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Active) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let (sender, answer) = oneshot::channel();
        let job: Job = Box::new(move |active| {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(active)));
            active.is_broken |= outcome.is_err();
            let outcome = outcome.unwrap_or_else(|_| Err(Problem::internal("the request met a fault in yarnsim")));
            // A refusal may only show that this one has not heard of the new leader's work.
            active.must_confirm_lead |= outcome.is_err();
            Box::new(move |failure| _ = sender.send(failure.cloned().map_or(outcome, Err)))
        });
        self.ask(Message::Job(job), answer).await
    }

    pub async fn ask<T>(&self, message: Message, answer: oneshot::Receiver<Result<T, Problem>>) -> Result<T, Problem> {
        // If the office has closed, the message is dropped here.
        drop(self.inbox.send(message));
        answer.await.unwrap_or_else(|_| Err(Problem::unavailable("the ResourceManager is not active")))
    }
}

pub(super) struct Office {
    pub context: Arc<Context>,
    pub election: Box<dyn Election>,
    pub inbox: Receiver<Message>,
    pub stop: Stop,
}

impl Office {
    /// Returns when it is asked to stop, or on a fault that only an operator can mend. `ready` is called once, when
    /// the first election is over.
    pub fn run(&mut self, ready: impl FnOnce()) -> Result<(), InputError> {
        let (mut ready, mut order): (_, Option<Receipt>) = (Some(ready), None);
        let mut may_bid_from = Instant::now();
        while !self.stop.is_requested() {
            let bid = match order {
                Some(_) => Bid::Seize,
                None if self.context.fails_over && Instant::now() >= may_bid_from => Bid::IfVacant,
                None => Bid::Abstain,
            };
            let standing = self.stand(bid);
            if let Some(receipt) = order.take() {
                let won = standing.as_ref().is_ok_and(Option::is_some);
                _ = receipt.send(if won { Ok(()) } else { Err(Problem::unavailable("it could not take the lead")) });
            }
            if let Err(fault) = &standing
                && ready.is_some()
                && self.context.id.is_none()
            {
                return Err(fault.clone().error());
            }
            ready.take_if(|_| !matches!(standing, Err(Fault::Lasting(_)))).into_iter().for_each(|ready| ready());
            order = match standing.and_then(|active| active.map_or(Ok(None), |active| self.lead(active))) {
                Ok(None) => self.stand_by(ROUND),
                Ok(Some(receipt)) => {
                    self.context.set_role(Role::Standby(None));
                    may_bid_from = Instant::now() + ABSTENTION;
                    _ = receipt.send(Ok(()));
                    None
                }
                Err(Fault::Lasting(error)) => return Err(error),
                Err(fault) => {
                    self.context.set_role(Role::Unable(fault.error().to_string()));
                    self.stand_by(FAULT_PAUSE)
                }
            };
        }
        Ok(())
    }

    fn stand(&mut self, bid: Bid) -> Result<Option<Active>, Fault> {
        let (active, role) = match self.election.campaign(bid)? {
            Standing::Leader(store) => (Some(Active::recover(self.context.clone(), store)?), Role::Active),
            Standing::Follower(leader) => (None, Role::Standby(leader)),
        };
        self.context.set_role(role);
        Ok(active)
    }

    /// Returns early with an order to become active.
    fn stand_by(&self, time: Duration) -> Option<Receipt> {
        let start = Instant::now();
        while !self.stop.is_requested() {
            match self.inbox.recv_timeout(time.checked_sub(start.elapsed())?.min(ROUND)) {
                Ok(Message::BecomeActive(receipt)) => return Some(receipt),
                Ok(Message::BecomeStandby(receipt)) => _ = receipt.send(Ok(())),
                Ok(Message::Job(_)) | Err(_) => {}
            }
        }
        None
    }

    /// Returns when it is asked to stop, or with an order to stand by. After a fault, what the ResourceManager holds
    /// may be ahead of the store, so it is dropped and the next term starts from the store.
    fn lead(&self, mut active: Active) -> Result<Option<Receipt>, Fault> {
        let (mut last_round, mut resignation) = (Instant::now(), None);
        while resignation.is_none() && !self.stop.is_requested() {
            let now = active.now();
            let next_tick = active.rm.next_tick(now + ROUND.as_millis() as i64).map(|(time, _)| duration(time - now));
            let first = self.inbox.recv_timeout(next_tick.unwrap_or(ROUND)).ok();
            let mut deliveries = Vec::new();
            for message in first.into_iter().chain(self.inbox.try_iter()).take(MAX_BATCH) {
                match message {
                    Message::Job(job) => deliveries.push(job(&mut active)),
                    Message::BecomeActive(receipt) => {
                        active.must_confirm_lead = true;
                        deliveries
                            .push(Box::new(move |failure| _ = receipt.send(failure.cloned().map_or(Ok(()), Err))));
                    }
                    Message::BecomeStandby(receipt) => resignation = Some(receipt),
                }
                if active.is_broken {
                    deliveries.pop().into_iter().for_each(|deliver| deliver(None));
                    return Err(Fault::Passing(InputError::new("a request met a fault in yarnsim")));
                }
            }
            active.tick();
            if last_round.elapsed() >= ROUND {
                active.expire();
                last_round = Instant::now();
            }
            commit(&mut active, deliveries)?;
        }
        Ok(resignation)
    }
}

fn commit(active: &mut Active, deliveries: Vec<Delivery>) -> Result<(), Fault> {
    let stored = active.commit();
    let failure = stored.clone().err().map(|fault| Problem::unavailable(fault.error()));
    deliveries.into_iter().for_each(|deliver| deliver(failure.as_ref()));
    stored
}
