//! When ApplicationMasters made the calls that were left out because they had nothing to say.
//!
//! Such a call changes nothing at once, but Hadoop fills caches in it, and a scheduler may later need to know that.

use super::{AttemptState, Cluster, ResourceManager};
use crate::model::{AppId, Millis, Rhythm};

/// A point in the order of ApplicationMasters' calls, which come by time and then by application number.
pub type MasterTurn = (Millis, u32);

/// The calls that an ApplicationMaster has made, or would make, since its last one that was delivered.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct IdleCalls {
    /// Its rhythm and the time from which that holds. `None` once it has fallen silent.
    rhythm: Option<(Rhythm, Millis)>,
    /// The last call under an earlier rhythm.
    earlier: Option<Millis>,
}

impl IdleCalls {
    fn latest(&self, app: AppId, turn: MasterTurn) -> Option<Millis> {
        let latest =
            |(rhythm, from): (Rhythm, Millis)| rhythm.latest(next_turn_at(app, turn) - 1).filter(|at| *at >= from);
        self.rhythm.and_then(latest).or(self.earlier)
    }
}

/// The first millisecond in which the application's turn has not passed.
fn next_turn_at(app: AppId, (now, passed): MasterTurn) -> Millis {
    now + Millis::from(app.0 < passed)
}

impl ResourceManager {
    /// Says, after an ApplicationMaster's call, which of its next ones may be left out.
    #[inline]
    pub fn expect_idle_calls(&mut self, app: AppId, rhythm: Rhythm) {
        if let Some(app) = self.cluster.apps.get_mut(app) {
            app.attempt.idle_calls = IdleCalls { rhythm: Some((rhythm, self.cluster.now + 1)), earlier: None };
        }
    }

    /// Says that an ApplicationMaster has changed its rhythm between calls, or with `None` has fallen silent.
    pub fn change_idle_calls(&mut self, id: AppId, rhythm: Option<Rhythm>, turn: MasterTurn) {
        if let Some(app) = self.cluster.apps.get_mut(id) {
            let calls = &mut app.attempt.idle_calls;
            let rhythm = rhythm.map(|rhythm| (rhythm, next_turn_at(id, turn)));
            *calls = IdleCalls { rhythm, earlier: calls.latest(id, turn) };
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
        attempt.state == AttemptState::Running
            && attempt.idle_calls.latest(app, self.master_turn).is_some_and(|at| (at, app.0) >= since)
    }
}
