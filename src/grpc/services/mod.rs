//! The services. Reads are here in full. A write is one line, since `write` handles them all alike.

mod action_limits;
mod admin;
mod economy;
mod imports;
mod inventory;
mod mail;
mod player_tokens;
mod support;
mod transactions;
