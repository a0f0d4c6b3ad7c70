//! The pages about the game as a whole.

pub mod broadcasts;
mod chart;
pub mod overview;
mod rankings;
mod series;
pub mod staff_log;
pub mod switches;
pub mod thing;
