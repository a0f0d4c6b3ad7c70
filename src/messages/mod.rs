//! Turns messages into the rules' types, and back. It is pure, so the command line checks and shows things as a server would.

pub mod parse;
pub mod parse_pieces;
mod piece_kinds;
pub mod render;
pub mod write_rpcs;
