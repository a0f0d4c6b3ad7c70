//! The SQL of `tallykeep reshard`, whose steps are in `engine/reshard.rs`.
//!
//! | File | Job |
//! |---|---|
//! | `schemas` | Sets the former shards aside, makes the new ones, and puts those in service |
//! | `accounts` | Copies the rows that belong to one account |
//! | `summaries` | Copies the totals, the counts of claims and the top lists |
//! | `feed` | Deals the former feeds out among the new shards |
//! | `digests` | Compares what was copied with what there was |

mod accounts;
mod digests;
mod feed;
mod resharding;
mod schemas;
mod summaries;

pub use resharding::Resharding;
pub use schemas::Situation;
