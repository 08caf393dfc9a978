//! Puts the files that an erasure has written in the place of the old ones.

use super::Indexer;
use crate::error::Result;
use crate::index::relocation::{Relocation, Successor};
use crate::index::{Index, Leaving, purge};

impl Indexer {
    /// Takes the `old` files out of the index, and their successors in. Readers see it all at once. It can be cut off,
    /// and run again with successors that have no cuts.
    pub fn replace(&self, old: &[&str], successors: &[Successor]) -> Result<()> {
        let (mut slot, index) = (self.writer.lock(), self.index());
        let _unseen = index.hold_back();
        let is_indexed = |warc: &str| index.snapshot().parts_of(warc).next().is_some();
        slot.take().map_or(Ok(()), |writer| self.close(writer))?;
        self.backlog.lock().retain(|warc, _| !old.contains(&&**warc));
        // A relocation that was cut off has left a part of each file, and the ledger cannot say which.
        let begun = successors.iter().filter(|own| own.is_begun(&index.snapshot()));
        if let begun @ [_, ..] = &Vec::from_iter(begun.map(|own| &*own.new))[..] {
            self.remove(&index, begun, Vec::new())?;
        }

        let mut relocations = Vec::new();
        for successor in successors {
            match successor.relocation(&index.snapshot()) {
                Some(relocation) => relocations.push(relocation),
                None => _ = self.backlog.lock().insert(successor.new.clone(), successor.length),
            }
        }
        self.settle_with(None, &mut |_| {})?;
        // Whoever found the new file meanwhile has had it indexed.
        relocations.retain(|relocation| !is_indexed(&relocation.new));
        let mut writer = None;
        for Relocation { new, cuts, .. } in &relocations {
            for cut in cuts.iter().filter(|cut| !cut.new.is_empty()) {
                // The relocated part goes on counting it.
                writer = self.read_records(writer, new, cut.new.clone(), |_, _, _, _, _| {})?;
            }
        }
        writer.map_or(Ok(()), |writer| self.close(writer))?;
        self.remove(&index, old, relocations)?;
        // A transcript that was written again is applied now.
        self.settle_with(None, &mut |_| {})
    }

    fn remove(&self, index: &Index, warcs: &[&str], relocations: Vec<Relocation>) -> Result<()> {
        let goes_whole = |warc: &&str| relocations.iter().all(|own| *own.old != **warc);
        self.join_again_without(&Vec::from_iter(warcs.iter().copied().filter(goes_whole)))?;
        purge(index, &Leaving::new(warcs, relocations))
    }
}
