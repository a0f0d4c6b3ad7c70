//! The rules' types as messages. Live replies, replays, history and streams all pass through here.

mod common;
mod definitions;
mod frames;
mod items;
mod refusals;
mod results;
mod room;
mod view;

pub use common::{balance, quantities, usage};
pub use definitions::definition;
pub use frames::FrameCutter;
pub use items::{Audience, Presenter};
pub use refusals::refusal;
pub use results::{ASK_FOR_THE_REST, results, sequences, transaction};
pub use room::Room;
pub use view::fill_export;
