//! The real program against real servers on loopback. All of it is one test binary, to keep builds short.

mod access;
mod accessibility;
mod browser;
mod cluster;
mod commands;
mod crawling;
mod curating;
mod custody;
mod faults;
mod harm;
mod institution;
mod manners;
mod months;
mod odd_servers;
mod pages;
mod protocols;
mod reading;
mod recovery;
mod replay;
mod research;
mod search;
mod steering;
mod support;
mod tasks;
mod traps;
mod unattended;
