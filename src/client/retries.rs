//! Whether to try again after an error, and when.

use std::time::Duration;

use tonic::Code;

use super::credentials::Credentials;
use super::{Error, Reason};

/// After this many doublings, the pause grows no more.
const DOUBLINGS: u32 = 5;

/// The failures of one call, or of a mirror since it was last live.
pub struct Retries {
    first_pause: Duration,
    failures: u32,
    has_replaced_a_bad_token: bool,
}

impl Retries {
    pub fn of_call() -> Self {
        Self::starting_at(Duration::from_millis(50))
    }

    /// These are spread wider, since a replica that stops sends all of its mirrors away at once.
    pub fn of_mirror() -> Self {
        Self::starting_at(Duration::from_millis(200))
    }

    fn starting_at(first_pause: Duration) -> Self {
        Self { first_pause, failures: 0, has_replaced_a_bad_token: false }
    }

    /// `None` if trying again would not help.
    pub fn pause_after(&mut self, error: &Error, credentials: &Credentials) -> Option<Duration> {
        if error.code == Code::Unauthenticated && credentials.can_be_renewed() {
            if error.reason != Reason::TokenExpired {
                // The first may be from before a change of secrets. A second shows that the source is wrong.
                if self.has_replaced_a_bad_token {
                    return None;
                }
                self.has_replaced_a_bad_token = true;
            }
        } else if !error.is_passing() {
            return None;
        }
        let longest = self.first_pause * 2u32.pow(self.failures);
        self.failures = DOUBLINGS.min(self.failures + 1);
        Some(rand::random_range(longest / 2..=longest))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn pauses_double_up_to_a_limit_and_differ_between_callers() {
        let pauses = || {
            let mut retries = Retries::of_call();
            [(); 8].map(|()| retries.pause_after(&Error::no_answer(""), &Credentials::None).unwrap())
        };
        let all = BTreeSet::from_iter((0..20).map(|_| pauses()));
        assert!(all.len() > 1);
        for pauses in all {
            for (pause, longest) in pauses.iter().zip([50, 100, 200, 400, 800, 1600, 1600, 1600]) {
                assert!((longest / 2..=longest).contains(&pause.as_millis()), "{pauses:?}");
            }
        }
    }
}
