//! The real program against real servers on loopback. All of it is one test binary, to keep builds short.

mod access;
mod browser;
mod commands;
mod crawling;
mod custody;
mod faults;
mod harm;
mod institution;
mod manners;
mod months;
mod odd_servers;
mod pages;
mod protocols;
mod recovery;
mod replay;
mod search;
mod steering;
mod support;
mod traps;
