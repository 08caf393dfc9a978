//! A connection's socket, which reports to the table when its reader stops taking bytes.

use std::io::{self, IoSlice, Read};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use super::connections::Connection;
use super::limits::SMALL_TRANSFER_BYTES;
use crate::http::error::RETRY_AFTER;

/// A `TcpStream` whose waits are known to the table of connections.
pub struct Socket {
    stream: TcpStream,
    connection: Arc<Connection>,
    is_blocked: bool,
}

impl Socket {
    /// Also sets the socket's options.
    pub fn new(stream: TcpStream, connection: Arc<Connection>) -> io::Result<Self> {
        // A head and a body are written apart, and Nagle's algorithm would hold the body back.
        stream.set_nodelay(true)?;
        // Or the kernel would keep megabytes for each paused download.
        SockRef::from(&stream).set_tcp_notsent_lowat(2 * SMALL_TRANSFER_BYTES as u32)?;
        Ok(Self { stream, connection, is_blocked: false })
    }
}

impl Drop for Socket {
    /// A response that is cut off ends in a reset. That frees the kernel's copy, and no client takes it for whole.
    fn drop(&mut self) {
        if self.is_blocked {
            _ = SockRef::from(&self.stream).set_linger(Some(Duration::ZERO));
        }
    }
}

/// Responds with 503 on a connection that there is no room for, without waiting for its client.
pub fn refuse(stream: &TcpStream) {
    let (socket, mut request) = (SockRef::from(stream), [0; 8 << 10]);
    // Closing with a request unread would reset the connection, and the response might be lost.
    _ = (&*socket).read(&mut request);
    let head = format!("HTTP/1.1 503 Service Unavailable\r\nRetry-After: {RETRY_AFTER}\r\nConnection: close\r\n");
    _ = socket.send(format!("{head}Content-Length: 0\r\n\r\n").as_bytes());
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, task: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(task, into)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, task: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(task, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(task, slices);
        if self.is_blocked != written.is_pending() {
            self.is_blocked = written.is_pending();
            self.connection.note_blocked(self.is_blocked, Instant::now());
        }
        written
    }

    /// hyper then sends a body from where it lies, and does not copy it for each reader.
    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.connection.note_flushed();
        Pin::new(&mut self.stream).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(task)
    }
}
