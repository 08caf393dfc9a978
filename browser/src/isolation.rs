//! Puts this process, and so Chromium, in a network of its own that has no interface.
//!
//! WebSockets, WebRTC and Chromium's own services then reach nothing.
#![allow(unsafe_code)]

use std::os::fd::RawFd;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};

/// Whether the effective user is root.
pub fn is_root() -> bool {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::geteuid() == 0 }
}

/// Moves this process into an empty network namespace. No other thread may have been started.
pub fn unshare_network() -> Result<()> {
    // SAFETY: these take no pointers.
    let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
    let unshare = |kinds| checked(unsafe { libc::unshare(kinds) });
    let is_in_a_container = || ["/.dockerenv", "/run/.containerenv"].iter().any(|sign| Path::new(sign).exists());
    let isolated = match is_root() {
        true => match unshare(libc::CLONE_NEWNET) {
            // Root has no such right there. Chromium's flags still leave no name or address that resolves.
            Err(_) if is_in_a_container() => return Ok(()),
            unshared => unshared,
        },
        false => unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNET).and_then(|()| {
            let maps = [
                ("setgroups", "deny".into()),
                ("uid_map", format!("{user} {user} 1")),
                ("gid_map", format!("{group} {group} 1")),
            ];
            maps.into_iter().try_for_each(|(name, line)| fs::write(format!("/proc/self/{name}"), line))
        }),
    };
    isolated.context("Chromium cannot be cut off from the network, since this user may not make namespaces")
}

/// Gives a program a socket as its descriptors 3 and 4, and has it killed however this process ends.
pub fn attach(command: &mut tokio::process::Command, socket: RawFd) {
    // SAFETY: these calls are safe between fork and exec, and the socket stays open until then.
    unsafe {
        command.pre_exec(move || {
            let duplicate = libc::fcntl(socket, libc::F_DUPFD_CLOEXEC, 5);
            [libc::dup2(duplicate, 3), libc::dup2(duplicate, 4), libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL)]
                .into_iter()
                .try_for_each(checked)
        })
    };
}

fn checked(status: libc::c_int) -> io::Result<()> {
    if status == -1 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
