//! All that some viewers see of an account, one viewer at a time.
//!
//! Each character has a line for every limit and currency of the catalog, used or not. Made at once,
//! those of many characters would take memory without bound.

use super::Viewer;
use super::kinds::{Kind, Rows};
use super::mail::Letter;
use super::view::{Context, View};

pub struct Snapshot {
    kinds: Vec<Kind>,
    /// What has not been shown yet.
    rows: Rows,
    broadcasts: Vec<Letter>,
    /// The last is next.
    viewers: Vec<Viewer>,
    has_shown_what_is_shared: bool,
}

impl Snapshot {
    /// `viewers` are sorted, and there is at least one.
    pub fn new(kinds: impl Iterator<Item = Kind>, rows: &Rows, broadcasts: Vec<Letter>, viewers: &[Viewer]) -> Self {
        let rows = rows.held_by(|holder| Viewer::any_sees(viewers, holder));
        // The whole account sorts first, and so goes last: it is shown what no character was.
        Self { kinds: kinds.collect(), rows, broadcasts, viewers: viewers.to_vec(), has_shown_what_is_shared: false }
    }

    pub fn is_finished(&self) -> bool {
        self.viewers.is_empty()
    }

    /// What the next viewer sees, and no earlier one did.
    pub fn next_part(&mut self, context: &Context) -> View {
        let mut view = View::default();
        let Some(viewer) = self.viewers.pop() else { return view };
        view.add_all(self.kinds.iter().copied(), &self.rows, &viewer, context);
        view.mail.extend(self.broadcasts.drain(..).map(|letter| context.held(letter)));
        if std::mem::replace(&mut self.has_shown_what_is_shared, true) {
            view.drop_what_is_shared();
        }
        self.rows.remove_held_by(|holder| viewer.sees(holder));
        view
    }
}
