//! Who may read and who may change, however they show who they are.

mod browsers;
mod readers;
mod routes;

use crate::support::session::{FORM, PASSWORD, cookie_of, form_token, post, sign_in};
use crate::support::warcs::response;
use crate::support::{Reply, Yearbook};

/// With one page, and the accounts `reader` and `curator`.
fn archive(access: &str) -> Yearbook {
    let yearbook = Yearbook::with(&format!("[access]\n{access}"));
    yearbook.import(&[response("http://campus.test/", "2019-06-01", &Reply::html("<title>Home</title>quartz"))]);
    yearbook.add_user(&["reader"]).add_user(&["Curator", "--curator"]);
    yearbook
}
