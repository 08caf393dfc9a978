//! The pages under `/account`: signing in with a password or with OpenID Connect, signing out, and changing a password.
//!
//! The sessions and the checks that they lead to are in `access`.

pub mod account;
pub mod change_password;
pub mod first_curator;
pub mod oidc;
pub mod saved_form;
pub mod sign_out;
