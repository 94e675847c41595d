//! Draws the board. Text takes the terminal's own colours and badges set both of theirs, so any
//! background works.

mod bars;
mod detail;
mod fitting;
mod help;
mod layout;
mod list;
mod log;
mod results;
mod wait;

pub use layout::draw;
