//! Serves the sample campus on loopback, as a proxy for its hosts. It forwards nothing.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;

use super::campus::{Campus, SampleResponse};

const MAX_REQUEST_BYTES: u64 = 16 << 10;
const TIMEOUT: Duration = Duration::from_secs(2);

/// It serves until the process ends.
pub fn start(campus: Arc<RwLock<Campus>>) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind(("127.0.0.1", 0))?;
    let address = listener.local_addr()?;
    std::thread::spawn(move || listener.incoming().flatten().for_each(|socket| drop(respond(&socket, &campus))));
    Ok(address)
}

fn respond(mut socket: &TcpStream, campus: &RwLock<Campus>) -> io::Result<()> {
    socket.set_read_timeout(Some(TIMEOUT))?;
    let lines = BufReader::new(socket.take(MAX_REQUEST_BYTES)).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let url = head.first().and_then(|line| line.strip_prefix("GET http://")?.split(' ').next());
    // A tunnel for https is refused, so a seed with no scheme goes on to http.
    let SampleResponse { status, fields, body } = match url {
        Some(url) => campus.read().respond(url),
        None => SampleResponse { status: 501, fields: String::new(), body: String::new() },
    };
    socket.write_all(
        format!("HTTP/1.1 {status} \r\n{fields}Content-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len())
            .as_bytes(),
    )
}
