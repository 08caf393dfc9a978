//! The table of open connections: what each waits for, what memory it holds, and which is closed to make room.
//!
//! When sockets or memory run out, stalled connections are closed first, and then those of a client that has more than
//! the newcomer's. If there is none of either, the newcomer is refused.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::limits::{MIN_BODY_BYTES_PER_SECOND, REQUEST_TIMEOUT, SEND_TIMEOUT, STALLED_AFTER};
use super::peer::Client;

/// All connections of both origins.
pub struct Connections {
    capacity: usize,
    max_bytes: usize,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    entries: HashMap<u64, Entry>,
    last_id: u64,
    /// The sum of all that is held, with shared memory counted once.
    bytes: usize,
    /// How many connections hold each shared allocation, by its address.
    sharers: HashMap<usize, usize>,
}

struct Entry {
    client: Client,
    phase: Phase,
    /// Since when the socket has taken no more of a response.
    blocked: Option<Instant>,
    held: Memory,
    closed: CancellationToken,
}

#[derive(Clone, Copy)]
enum Phase {
    /// It has waited since then for the whole head of a request.
    Idle(Instant),
    /// It waits for a request's body. The bytes so far cover the minimum rate up to that time.
    Receiving(Instant),
    Responding,
}

/// What a request or a response keeps in memory while it is on its way.
#[derive(Clone, Copy, Default)]
pub struct Memory {
    /// Its size.
    pub bytes: usize,
    /// Where it lies, if other connections may be sending the same allocation.
    pub address: Option<usize>,
}

/// One connection's row in the table, which it leaves when this is dropped.
pub struct Connection {
    all: Arc<Connections>,
    id: u64,
    closed: CancellationToken,
}

impl Connections {
    /// With the most connections, and the most memory that they may hold together.
    pub fn new(capacity: usize, max_bytes: usize) -> Self {
        Self { capacity, max_bytes, table: Mutex::default() }
    }

    /// `None` if the table is full and no other connection has a weaker claim.
    pub fn admit(self: &Arc<Self>, client: Client, now: Instant) -> Option<Connection> {
        let mut table = self.table.lock();
        if table.entries.len() >= self.capacity {
            let counts = table.by_client(|_| 1);
            let its_own = counts.get(&client).copied().unwrap_or_default();
            let weak = table.entries.iter().filter(|(_, entry)| {
                let is_spare = entry.client == client && entry.is_idle();
                entry.is_stalled(now) || is_spare || counts[&entry.client] > its_own + 1
            });
            let (&weakest, _) = weak.max_by_key(|(_, entry)| {
                (entry.is_stalled(now), counts[&entry.client], entry.is_idle(), entry.waited(now))
            })?;
            table.close(weakest);
        }
        table.last_id += 1;
        let (id, closed, held) = (table.last_id, CancellationToken::new(), Memory::default());
        table
            .entries
            .insert(id, Entry { client, phase: Phase::Idle(now), blocked: None, held, closed: closed.clone() });
        Some(Connection { all: self.clone(), id, closed })
    }

    /// Closes the connections whose clients have kept them waiting past a timeout.
    pub fn close_overdue(&self, now: Instant) {
        let mut table = self.table.lock();
        let is_overdue =
            |entry: &Entry| entry.waited(now) > if entry.blocked.is_some() { SEND_TIMEOUT } else { REQUEST_TIMEOUT };
        let overdue: Vec<u64> =
            table.entries.iter().filter(|(_, entry)| is_overdue(entry)).map(|(id, _)| *id).collect();
        overdue.into_iter().for_each(|id| table.close(id));
    }
}

impl Table {
    fn close(&mut self, id: u64) {
        self.release(id);
        self.entries.remove(&id).inspect(|entry| entry.closed.cancel());
    }

    fn release(&mut self, id: u64) {
        let Some(held) = self.entries.get_mut(&id).map(|entry| std::mem::take(&mut entry.held)) else { return };
        if let Some(address) = held.address
            && let Some(others @ 1..) = self.sharers.remove(&address).map(|count| count - 1)
        {
            self.sharers.insert(address, others);
        } else {
            self.bytes -= held.bytes;
        }
    }

    fn by_client(&self, weight: impl Fn(&Entry) -> usize) -> HashMap<Client, usize> {
        let mut sums = HashMap::new();
        self.entries.values().for_each(|entry| *sums.entry(entry.client).or_default() += weight(entry));
        sums
    }

    /// The connections to close so that `excess` bytes are freed for a client that wants `wanted` more.
    fn victims(&self, client: Client, wanted: usize, excess: usize, now: Instant) -> Option<Vec<u64>> {
        let weight = |entry: &Entry| entry.held.bytes / entry.held.address.map_or(1, |address| self.sharers[&address]);
        let sums = self.by_client(weight);
        let is_weak = |entry: &Entry| {
            // Readers behind one address can be distinguished only by the size of what they request.
            let is_greedy = entry.client == client && weight(entry) > 2 * wanted;
            entry.is_stalled(now) || is_greedy || sums[&entry.client] > sums[&client] + wanted
        };
        let mut weak: Vec<_> = self.entries.iter().filter(|(_, entry)| weight(entry) > 0 && is_weak(entry)).collect();
        weak.sort_by_cached_key(|(_, entry)| {
            Reverse((entry.is_stalled(now), sums[&entry.client], weight(entry), entry.waited(now)))
        });
        let (mut victims, mut freed) = (Vec::new(), 0);
        for (id, entry) in weak {
            victims.push(*id);
            freed += weight(entry);
            if freed >= excess {
                return Some(victims);
            }
        }
        None
    }
}

impl Entry {
    /// How long it has been waiting for its client.
    fn waited(&self, now: Instant) -> Duration {
        match (self.blocked, self.phase) {
            (Some(since), _) | (None, Phase::Idle(since) | Phase::Receiving(since)) => now - since,
            (None, Phase::Responding) => Duration::ZERO,
        }
    }

    fn is_stalled(&self, now: Instant) -> bool {
        self.waited(now) >= STALLED_AFTER
    }

    fn is_idle(&self) -> bool {
        matches!(self.phase, Phase::Idle(_)) && self.blocked.is_none()
    }
}

impl Connection {
    /// It is cancelled when the connection must close.
    pub fn closed(&self) -> &CancellationToken {
        &self.closed
    }

    fn update(&self, change: impl FnOnce(&mut Entry)) {
        self.all.table.lock().entries.get_mut(&self.id).map(change);
    }

    /// Counts it as that client's from now on.
    pub fn assign_to(&self, client: Client) {
        self.update(|entry| entry.client = client);
    }

    /// The server has all that it needs from the client, so no timeout runs.
    pub fn note_responding(&self) {
        self.update(|entry| entry.phase = Phase::Responding);
    }

    /// The server waits for more of a request's body, having just had so many bytes.
    pub fn note_receiving(&self, bytes: usize, now: Instant) {
        let earned = Duration::from_secs(bytes as u64) / MIN_BODY_BYTES_PER_SECOND;
        self.update(|entry| {
            let until = if let Phase::Receiving(until) = entry.phase { (until + earned).min(now) } else { now };
            entry.phase = Phase::Receiving(until);
        });
    }

    /// The last of a response is in the connection's buffer.
    pub fn note_responded(&self, now: Instant) {
        self.update(|entry| entry.phase = Phase::Idle(now));
    }

    /// The socket has stopped taking bytes, or takes them again.
    pub fn note_blocked(&self, is_blocked: bool, now: Instant) {
        self.update(|entry| {
            entry.blocked = is_blocked.then_some(now);
            if let Phase::Idle(since) = &mut entry.phase {
                *since = now;
            }
        });
    }

    /// The connection's buffer is empty. If that was the end of a response, its memory is free.
    pub fn note_flushed(&self) {
        let mut table = self.all.table.lock();
        if table.entries.get(&self.id).is_some_and(Entry::is_idle) {
            table.release(self.id);
        }
    }

    /// Counts this memory in place of what it held before, closing other connections if need be. Returns whether there
    /// was room.
    pub fn hold(&self, memory: Memory, now: Instant) -> bool {
        let mut table = self.all.table.lock();
        table.release(self.id);
        let Some(client) = table.entries.get(&self.id).map(|entry| entry.client) else { return false };
        if memory.bytes > 0 && memory.address.is_none_or(|address| !table.sharers.contains_key(&address)) {
            if let Some(excess @ 1..) = (table.bytes + memory.bytes).checked_sub(self.all.max_bytes) {
                let Some(victims) = table.victims(client, memory.bytes, excess, now) else { return false };
                victims.into_iter().for_each(|id| table.close(id));
            }
            table.bytes += memory.bytes;
        }
        if let Some(address) = memory.address {
            *table.sharers.entry(address).or_default() += 1;
        }
        table.entries.entry(self.id).and_modify(|entry| entry.held = memory);
        true
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.all.table.lock().close(self.id);
    }
}

#[cfg(test)]
mod tests {
    use std::net::IpAddr;

    use super::*;

    fn responding(all: &Arc<Connections>, client: u8, now: Instant) -> Option<Connection> {
        all.admit(IpAddr::from([10, 0, 0, client]).into(), now).inspect(Connection::note_responding)
    }

    fn closed(connections: &[Connection]) -> usize {
        connections.iter().filter(|connection| connection.closed().is_cancelled()).count()
    }

    fn its_own(bytes: usize) -> Memory {
        Memory { bytes, address: None }
    }

    #[test]
    fn one_client_may_have_every_connection_until_another_needs_one() {
        let (all, now) = (Arc::new(Connections::new(4, 0)), Instant::now());
        let first = [1; 4].map(|client| responding(&all, client, now).unwrap());
        assert!(responding(&all, 1, now).is_none());
        let second = [2; 2].map(|client| responding(&all, client, now).unwrap());
        assert!(responding(&all, 2, now).is_none());
        assert_eq!((closed(&first), closed(&second)), (2, 0));
        second[0].note_blocked(true, now);
        assert!(responding(&all, 1, now + STALLED_AFTER).is_some() && second[0].closed().is_cancelled());
    }

    #[test]
    fn memory_is_counted_once_and_taken_from_the_stalled_and_the_greedy() {
        let (all, now) = (Arc::new(Connections::new(10, 100)), Instant::now());
        let class = [1; 3].map(|client| responding(&all, client, now).unwrap());
        assert!(class.iter().all(|reader| reader.hold(Memory { bytes: 90, address: Some(1) }, now)));
        drop(class);
        let [large, other, small] = [1, 2, 1].map(|client| responding(&all, client, now).unwrap());
        assert!(large.hold(its_own(60), now) && !other.hold(its_own(60), now) && other.hold(its_own(40), now));
        assert!(small.hold(its_own(10), now) && large.closed().is_cancelled() && !other.closed().is_cancelled());
        other.note_blocked(true, now);
        assert!(!small.hold(its_own(70), now) && small.hold(its_own(70), now + STALLED_AFTER));
        small.note_responded(now);
        small.note_flushed();
        assert_eq!(all.table.lock().bytes, 0);
    }

    #[test]
    fn only_a_client_s_own_delay_runs_a_timeout() {
        let (all, now) = (Arc::new(Connections::new(10, 0)), Instant::now());
        let all_five = [1; 5].map(|client| responding(&all, client, now).unwrap());
        let [idle, dripping, sending, paused, _worked_for] = &all_five;
        let (later, second) = (now + REQUEST_TIMEOUT, Duration::from_secs(1));
        idle.note_responded(now);
        paused.note_blocked(true, now);
        for (connection, bytes) in [(dripping, 100), (sending, 1 << 20)] {
            connection.note_receiving(0, now);
            connection.note_receiving(bytes, later);
        }
        let closed_at = |time| {
            all.close_overdue(time);
            all_five.each_ref().map(|connection| connection.closed().is_cancelled())
        };
        assert_eq!(closed_at(later + second), [true, true, false, false, false]);
        assert_eq!(closed_at(now + SEND_TIMEOUT + second), [true, true, true, true, false]);
    }
}
