//! No reader can take the server from the others.

mod connections;
mod queues;
mod scripts;
mod seeds;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::{Domain, Socket, Type};

use crate::support::client::Response;
use crate::support::program::Server;

/// A shell's soft limit on open files is too low for these crowds.
fn allow_many_sockets() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum.map(|most| most.min(1 << 16)), maximum }).unwrap();
}

/// A connection from `127.0.1.{client}`, which takes little of a response until it is read.
fn connect(origin: &str, client: u8) -> TcpStream {
    allow_many_sockets();
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.set_recv_buffer_size(32 << 10).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    socket.bind(&SocketAddr::from(([127, 0, 1, client], 0)).into()).unwrap();
    socket.connect(&origin["http://".len()..].parse::<SocketAddr>().unwrap().into()).unwrap();
    socket.into()
}

/// Sends a request, and reads nothing.
fn ask(origin: &str, client: u8, target: &str) -> TcpStream {
    let mut socket = connect(origin, client);
    let request = format!("GET {target} HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n");
    // It may have been refused already, which its head will show.
    _ = socket.write_all(request.as_bytes());
    socket
}

/// Reads the head of a response, in lower case, and none of the body.
fn head(socket: &mut TcpStream) -> String {
    let (mut head, mut byte) = (String::new(), [0]);
    while !head.ends_with("\r\n\r\n") && socket.read_exact(&mut byte).is_ok() {
        head.push(char::from(byte[0].to_ascii_lowercase()));
    }
    head
}

/// Asks for all of these at once.
fn together(server: &Server, targets: impl IntoIterator<Item = String>) -> Vec<Response> {
    allow_many_sockets();
    std::thread::scope(|threads| {
        let readers: Vec<_> = targets.into_iter().map(|target| threads.spawn(move || server.get(&target))).collect();
        readers.into_iter().map(|reader| reader.join().unwrap()).collect()
    })
}
