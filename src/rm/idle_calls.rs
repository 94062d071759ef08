//! When ApplicationMasters made the calls that were left out because they had nothing to say.
//!
//! Such a call changes nothing at once, but Hadoop fills caches in it, and a scheduler may later need to know that.

use super::{AttemptState, Cluster, ResourceManager};
use crate::model::{AppId, Millis};

/// A point in the order of ApplicationMasters' calls, which come by time and then by application number.
pub type MasterTurn = (Millis, u32);

/// The calls that an ApplicationMaster makes for as long as it has nothing to say.
#[derive(Clone, Copy, Debug)]
pub struct IdleCalls {
    pub first: Millis,
    pub interval_ms: Millis,
}

impl ResourceManager {
    /// Says which calls of an ApplicationMaster may be left out from now on; `None` if it has fallen silent.
    #[inline]
    pub fn expect_idle_calls(&mut self, app: AppId, calls: Option<IdleCalls>) {
        if let Some(app) = self.cluster.apps.get_mut(app) {
            app.attempt.idle_calls = calls;
        }
    }

    /// Says that the ApplicationMasters' calls before this point have been delivered or left out.
    #[inline]
    pub fn pass_masters(&mut self, turn: MasterTurn) {
        self.cluster.master_turn = self.cluster.master_turn.max(turn);
    }
}

impl Cluster {
    /// The point that the ApplicationMasters' calls have reached.
    #[inline]
    pub fn master_turn(&self) -> MasterTurn {
        self.master_turn
    }

    /// Whether a call of the application has been left out since that point.
    pub fn has_idle_call_since(&self, app: AppId, since: MasterTurn) -> bool {
        let attempt = &self.apps[app].attempt;
        let Some(calls) = attempt.idle_calls.filter(|_| attempt.state == AttemptState::Running) else { return false };
        let (now, passed) = self.master_turn;
        let elapsed_ms = now - Millis::from(app.0 >= passed) - calls.first;
        elapsed_ms >= 0 && (calls.first + elapsed_ms / calls.interval_ms * calls.interval_ms, app.0) >= since
    }
}
