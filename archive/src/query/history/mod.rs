//! The history of one page: which captures are its own, which stood on a date, and when it changed.

mod closest;
mod difference;
mod forwarding;
mod likeness;
mod lookup;
mod substitutes;
mod timeline;

pub use difference::{Difference, changes, difference, have_same_content};
pub use forwarding::{last_content, retired_content};
pub(crate) use lookup::last_conclusive;
pub use lookup::{
    Crawl, Preference, StateAt, When, as_of, capture_at, followed, in_the_same_crawl, named_target, nearest,
    redirect_target, stands_on,
};
pub use substitutes::{Match, Substitution, find, renamed_callback};
pub use timeline::{Event, Run, Timeline, timeline};
