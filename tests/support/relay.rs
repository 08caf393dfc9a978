//! An SMTP relay that knows no `left@`, defers `busy@` once, and keeps the mail that it takes.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

pub struct Relay {
    pub address: String,
    taken: Receiver<Mail>,
}

#[derive(Debug)]
pub struct Mail {
    /// Each in angle brackets, separated by spaces.
    pub to: String,
    /// With its headers, and with the long lines of ASCII text joined again.
    pub text: String,
}

impl Relay {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, (keep, taken)) = (listener.local_addr().unwrap().to_string(), channel());
        std::thread::spawn(move || {
            let mut is_busy = true;
            for mut socket in listener.incoming().flatten() {
                let (mut lines, mut recipients) =
                    (BufReader::new(socket.try_clone().unwrap()).lines().map_while(Result::ok), Vec::new());
                socket.write_all(b"220 relay\r\n").unwrap();
                while let Some(line) = lines.next() {
                    let answer = if line.contains("left@") {
                        "550 5.1.1 User unknown"
                    } else if line.starts_with("RCPT TO:<busy@") && std::mem::take(&mut is_busy) {
                        "451 4.7.1 Greylisted"
                    } else if line == "DATA" {
                        socket.write_all(b"354 go on\r\n").unwrap();
                        let text: String =
                            lines.by_ref().take_while(|line| line != ".").map(|line| line + "\n").collect();
                        let text = text.replace("=\n", "").replace("=3D", "=");
                        drop(keep.send(Mail { to: recipients.join(" "), text }));
                        "250 taken"
                    } else {
                        recipients.extend(line.strip_prefix("RCPT TO:").map(String::from));
                        "250 ok"
                    };
                    drop(write!(socket, "{answer}\r\n"));
                }
            }
        });
        Self { address, taken }
    }

    /// The section of the settings that sends through it.
    pub fn settings(&self, to: &str) -> String {
        format!("\n[mail]\nto = '{to}'\nserver = '{}'\nsecurity = 'none'\n", self.address)
    }

    /// What has come since the last call.
    pub fn mails(&self) -> Vec<Mail> {
        self.taken.try_iter().collect()
    }

    pub fn recipients(&self) -> Vec<String> {
        self.mails().into_iter().map(|mail| mail.to).collect()
    }
}
