//! What readers do besides searching: histories, comparisons, sites on a date, and evidence.

mod comparing;
mod dates;
mod evidence;
mod histories;
mod look;
mod sites;
mod tables;

use crate::support::Reply;

fn gone() -> Reply {
    Reply::html("Not here").status(404)
}
