//! The rules' types as messages. Live replies, replays, history and streams all pass through here.

mod common;
mod definitions;
mod frames;
mod items;
mod offers;
mod refusals;
mod results;
mod room;
mod view;

pub use common::{balance, quantities, usage};
pub use definitions::definition;
pub use frames::FrameCutter;
pub use items::{Audience, Presenter, custom_field};
pub use offers::offer;
pub use refusals::{reason, refusal};
pub use results::{ASK_FOR_THE_REST, brief_results, results, sequences, transaction};
pub use room::{REPLY_BYTES, Room};
pub use view::fill_export;
