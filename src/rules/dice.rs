//! A request's randomness.
//!
//! A request is run again whenever its rules find that they need more loaded or locked. With fresh
//! dice each time, a roll that needs more would be thrown away, and one that needs nothing would
//! stand, which skews the odds. So each request gets one seed, and every run rolls the same.

use rand::{Rng, RngExt, SeedableRng};

/// The source of every roll and item id. It is cryptographic.
pub type Dice = rand::rngs::StdRng;

/// Drawn when a request is queued. Nothing in the request has a say in it, or callers could shop for a lucky id.
#[derive(Clone)]
pub struct Seed([u8; 32]);

impl Seed {
    pub fn draw(source: &mut impl Rng) -> Self {
        Self(source.random())
    }

    /// Each operation has dice of its own, so that its rolls do not depend on how far those before it got.
    pub(super) fn dice_for(&self, operation_index: usize) -> Dice {
        Dice::from_seed(self.derive(&(operation_index as u64).to_le_bytes()))
    }

    /// The [stamp](super::journal::Position::stamp) of the request's entries.
    pub fn stamp(&self) -> i32 {
        let [a, b, c, d, ..] = self.derive(b"stamp");
        i32::from_le_bytes([a, b, c, d])
    }

    fn derive(&self, purpose: &[u8]) -> [u8; 32] {
        blake3::keyed_hash(&self.0, purpose).into()
    }
}
