//! The elements of a page that have begun and not ended. An end tag also ends those within its element.

use std::hash::BuildHasher;
use std::io;

use foldhash::HashMap;

use crate::markup::too_large;

/// An element whose end tag is omitted stays open, so a long table has many.
const MAX_OPEN: usize = 1_000_000;

#[derive(Default)]
pub struct OpenElements<T> {
    /// Each with the hash of its name.
    stack: Vec<(u64, T)>,
    /// By that hash, so that a stray end tag costs no search.
    counts: HashMap<u64, u32>,
}

impl<T> OpenElements<T> {
    pub fn push(&mut self, name: &str, opened: T) -> io::Result<()> {
        if self.stack.len().max(self.counts.len()) == MAX_OPEN {
            return Err(too_large("too many of its elements are open at once".into()));
        }
        let name = self.counts.hasher().hash_one(name);
        *self.counts.entry(name).or_default() += 1;
        self.stack.push((name, opened));
        Ok(())
    }

    /// Returns those that an end tag ends, from the innermost.
    pub fn close(&mut self, name: &str) -> impl Iterator<Item = T> {
        let name = self.counts.hasher().hash_one(name);
        let mut should_continue = self.counts.get(&name).is_some_and(|&count| count > 0);
        std::iter::from_fn(move || {
            let (own, opened) = self.stack.pop_if(|_| should_continue)?;
            self.counts.entry(own).and_modify(|count| *count -= 1);
            should_continue = own != name;
            Some(opened)
        })
    }
}
