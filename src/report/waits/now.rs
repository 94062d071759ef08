//! Wait causes of one moment, for a live cluster.

use super::{Judge, Key, Room};
use crate::model::InputError;
use crate::report::Obstacle;
use crate::rm::{App, ResourceManager};

/// Says what holds applications back as the ResourceManager stands.
pub struct WaitsNow<'a> {
    rm: &'a ResourceManager,
    judge: Judge,
    /// Made when the first waiting application is judged.
    room: Option<Room>,
}

impl<'a> WaitsNow<'a> {
    pub fn new(rm: &'a ResourceManager) -> Result<Self, InputError> {
        Ok(Self { rm, judge: Judge::new(rm.conf())?, room: None })
    }

    /// `None` if the application has no unmet ask.
    pub fn of(&mut self, app: &App) -> Option<Obstacle> {
        let (key, rm) = (Key::of(app)?, self.rm);
        let room = self.room.get_or_insert_with(|| {
            let mut room = Room::default();
            room.refresh(rm);
            room
        });
        Some(
            self.judge
                .verdict(rm, room, app, key.ask(), key.preference)
                .to_obstacle(rm.cluster(), &app.submission.user),
        )
    }
}
