//! The real program against real servers on loopback. All of it is one test binary, to keep builds short.

mod browser;
mod commands;
mod crawling;
mod custody;
mod manners;
mod months;
mod pages;
mod recovery;
mod search;
mod support;
