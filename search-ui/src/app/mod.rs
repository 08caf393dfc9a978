//! The web application as a whole.

pub mod routes;
