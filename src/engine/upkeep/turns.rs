//! A loop looks at only a few shards each time, so that what an idle replica asks does not grow with the shards.

use crate::store::{Layout, Shard};

const SHARDS_PER_TURN: usize = 4;

pub struct Turns(Vec<Shard>);

impl Turns {
    /// Replicas begin at different shards.
    pub fn new(layout: &Layout) -> Self {
        let mut shards = layout.shards().to_vec();
        shards.rotate_left(rand::random_range(0..layout.shards().len()));
        Self(shards)
    }

    /// The shards whose turn it is.
    pub fn next(&mut self) -> &[Shard] {
        let count = self.0.len().min(SHARDS_PER_TURN);
        self.0.rotate_left(count);
        &self.0[..count]
    }
}
