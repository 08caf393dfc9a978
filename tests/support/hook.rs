//! Receives webhooks.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde_json::Value;

use super::until;

pub struct Hook {
    pub url: String,
    /// So many more are answered with an error.
    pub refusals: Arc<AtomicUsize>,
    received: Arc<Mutex<Vec<Value>>>,
}

impl Hook {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/hooks/covert-key", listener.local_addr().unwrap());
        let hook = Self { url, refusals: Arc::default(), received: Arc::default() };
        let (refusals, received) = (hook.refusals.clone(), hook.received.clone());
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let (mut reader, mut body) = (BufReader::new(&socket), Vec::new());
                let head: Vec<String> =
                    reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                let length =
                    head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
                drop(reader.take(length.unwrap_or(0)).read_to_end(&mut body));
                let refuses =
                    refusals.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |left| left.checked_sub(1)).is_ok();
                received.lock().extend(serde_json::from_slice::<Value>(&body).ok().filter(|_| !refuses));
                drop(write!(
                    socket,
                    "HTTP/1.1 {} \r\nConnection: close\r\n\r\n{}",
                    if refuses { 503 } else { 200 },
                    if refuses { "the channel of\n/hooks/covert-key is archived" } else { "ok" }
                ));
            }
        });
        hook
    }

    pub fn last(&self) -> Value {
        self.received.lock().last().cloned().unwrap()
    }

    /// Each once, though a kill may have it sent twice.
    pub fn all(&self, event: &str) -> Vec<Value> {
        let mut all: Vec<Value> =
            self.received.lock().iter().filter(|message| message["event"] == event).cloned().collect();
        all.dedup_by(|a, b| a["id"] == b["id"]);
        all
    }

    /// Waits for the so-manyth of a kind, and gives its text.
    #[track_caller]
    pub fn await_text(&self, event: &str, number: usize) -> String {
        until(&format!("{event} message {number} comes"), || self.all(event).len() >= number);
        self.all(event)[number - 1]["text"].as_str().unwrap().into()
    }
}
