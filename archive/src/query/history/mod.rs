//! The history of one page: which captures are its own, which stood on a date, and when it changed.

mod lookup;
mod spellings;
mod timeline;

pub use lookup::{Preference, StateAt, as_of, capture_at, followed, last_good, named_target, nearest, redirect_target};
pub(crate) use spellings::pages_of;
pub use timeline::{Event, Run, Timeline, have_same_content, timeline};
