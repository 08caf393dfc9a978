pub mod browser;
pub mod certificates;
pub mod client;
pub mod clock;
pub mod files;
pub mod hook;
pub mod opensearch;
pub mod program;
pub mod relay;
pub mod scans;
pub mod session;
pub mod site;
pub mod warcs;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

pub use program::Yearbook;
pub use site::{Reply, Site};

/// Waits until something holds. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn until(what: &str, holds: impl FnMut() -> bool) {
    assert!(waited(holds), "waited in vain until {what}");
}

fn waited(mut holds: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(45);
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

/// Builds `NAME.c` of this folder, for `LD_PRELOAD`.
pub fn preloadable(name: &str) -> PathBuf {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}.so"));
    let source = format!("{}/tests/support/{name}.c", env!("CARGO_MANIFEST_DIR"));
    let built =
        Command::new("cc").args(["-shared", "-fPIC", "-Wall", "-Werror", &source, "-ldl", "-o"]).arg(&library).status();
    assert!(built.unwrap().success());
    library
}

/// Numbers that are the same for the same seed.
pub fn random(seed: u64) -> impl FnMut() -> u64 {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        state >> 33
    }
}

/// Bytes that do not compress.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    std::iter::repeat_with(random(seed)).map(|number| number as u8).take(length).collect()
}

/// Words that no other seed gives.
pub fn prose(seed: u64) -> String {
    let letters = noise(seed, 120).into_iter().enumerate();
    letters.map(|(at, byte)| if at % 7 == 6 { ' ' } else { char::from(b'a' + byte % 26) }).collect()
}

pub fn links<T: std::fmt::Display>(targets: impl IntoIterator<Item = T>) -> String {
    targets.into_iter().map(|target| format!("<a href=\"{target}\">link</a> ")).collect()
}
