//! A bound on how much of something may be in use at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Clones share the count. Unlike a semaphore it can be overdrawn, by what exists before it can be measured.
#[derive(Clone, Debug)]
pub struct Budget {
    used: Arc<AtomicUsize>,
    limit: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self { used: Arc::default(), limit }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn is_unused(&self) -> bool {
        self.used.load(Relaxed) == 0
    }

    pub fn is_spent(&self) -> bool {
        self.used.load(Relaxed) >= self.limit
    }

    /// `None` if there is not that much left.
    pub fn take(&self, amount: usize) -> Option<Taken> {
        let mut taken = self.overdraw(0);
        taken.grow(amount).then_some(taken)
    }

    pub fn overdraw(&self, amount: usize) -> Taken {
        self.used.fetch_add(amount, Relaxed);
        Taken { budget: self.clone(), amount }
    }
}

/// Goes back to its budget when it is dropped.
#[derive(Debug)]
pub struct Taken {
    budget: Budget,
    amount: usize,
}

impl Taken {
    pub fn amount(&self) -> usize {
        self.amount
    }

    /// Takes more, and says whether there was that much left.
    #[must_use]
    pub fn grow(&mut self, more: usize) -> bool {
        let Budget { used, limit } = &self.budget;
        let fits =
            used.fetch_update(Relaxed, Relaxed, |used| used.checked_add(more).filter(|sum| sum <= limit)).is_ok();
        if fits {
            self.amount += more;
        }
        fits
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.amount, Relaxed);
    }
}
