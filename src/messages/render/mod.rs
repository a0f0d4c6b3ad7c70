//! The rules' types as messages. Live replies, replays, history and streams all pass through here.

mod common;
mod definitions;
mod items;
mod mail;
mod odds;
mod offers;
mod refusals;
mod results;
mod room;
mod view;

pub use common::{balance, pity, quantities, usage};
pub use definitions::definition;
pub use items::{Audience, Presenter, custom_field};
pub use mail::without_owner;
pub use odds::{odds_of_item, odds_of_table};
pub use offers::offer;
pub use refusals::{reason, refusal};
pub use results::{ASK_FOR_THE_REST, brief_results, results, sequences, transaction};
pub use room::{REPLY_BYTES, Room};
pub use view::{Frame, fill_export, fill_frame};
