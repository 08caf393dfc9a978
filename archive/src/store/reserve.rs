//! Room on the disk that is kept back, so that a takedown or a backup can be recorded when the disk is full.

use std::fs::{self, File};
use std::path::PathBuf;

use rustix::fs::{FallocateFlags, fallocate};

use super::folder::DataFolder;
use crate::error::Result;

const STEP_BYTES: u64 = 16 << 10;
const LEAST_BYTES: u64 = 512 << 10;
/// The rules and their spare are each written beside the old file, and may have grown.
const TIMES_THE_RULES: u64 = 3;

impl DataFolder {
    fn reserve(&self) -> PathBuf {
        self.root().join("reserve")
    }

    /// Does a small write. If the disk is full, it is done again in the room that was kept back.
    pub fn with_reserve<T>(&self, write: impl Fn() -> Result<T>) -> Result<T> {
        match write() {
            Err(error) if error.is_out_of_space() && fs::remove_file(self.reserve()).is_ok() => {
                let written = write();
                self.fill_reserve();
                written
            }
            written => written,
        }
    }

    /// Takes as much as the disk has.
    pub(crate) fn fill_reserve(&self) {
        let wanted = LEAST_BYTES + TIMES_THE_RULES * self.rules().metadata().map_or(0, |rules| rules.len());
        let Ok(file) = File::options().append(true).create(true).open(self.reserve()) else { return };
        let mut length = file.metadata().map_or(wanted, |file| file.len());
        while length < wanted && fallocate(&file, FallocateFlags::empty(), length, STEP_BYTES).is_ok() {
            length += STEP_BYTES;
        }
    }
}
