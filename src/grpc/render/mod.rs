//! The rules' types as messages. Live replies, replays, history and streams all pass through here.

mod common;
mod cutter;
mod definitions;
mod frames;
mod items;
mod refusals;
mod results;
mod view;

pub use common::{balance, quantities, usage};
pub use definitions::definition;
pub use frames::frames;
pub use items::{Audience, Presenter};
pub use refusals::refusal;
pub use results::{results, sequences, transaction};
pub use view::{EXPORT_CHUNK, export};
