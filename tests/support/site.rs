//! A web site on loopback that logs what it is asked.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use rustls::pki_types::PrivatePkcs8KeyDer;

type Raw = Arc<dyn Fn(&mut dyn Write) -> io::Result<()> + Send + Sync>;
type Route = Arc<dyn Fn(&Hit) -> Reply + Send + Sync>;

#[derive(Clone, Default)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pause: Duration,
    raw: Option<Raw>,
}

impl Reply {
    pub fn new(content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, body: body.into(), ..Self::default() }.header("Content-Type", content_type)
    }

    pub fn html(body: impl AsRef<str>) -> Self {
        Self::new("text/html; charset=utf-8", body.as_ref())
    }

    pub fn redirect(to: &str) -> Self {
        Self { status: 301, ..Self::default() }.header("Location", to)
    }

    /// Writes the whole answer itself.
    pub fn raw(write: impl Fn(&mut dyn Write) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self { raw: Some(Arc::new(write)), ..Self::default() }
    }

    pub fn status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    pub fn after(self, milliseconds: u64) -> Self {
        Self { pause: Duration::from_millis(milliseconds), ..self }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        [
            format!("HTTP/1.1 {} Said\r\n{headers}Content-Length: {}\r\n\r\n", self.status, self.body.len()).as_bytes(),
            &self.body,
        ]
        .concat()
    }
}

#[derive(Clone, Debug)]
pub struct Hit {
    pub method: String,
    pub body: Vec<u8>,
    pub target: String,
    /// By name in lower case.
    pub headers: HashMap<String, String>,
    /// 1 the first time that this target is asked for.
    pub attempt: usize,
    pub began: Instant,
    /// When the answer began to be sent.
    pub answered: Instant,
}

impl Hit {
    /// The numbers in the target, in order.
    pub fn numbers(&self) -> Vec<u64> {
        self.target.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
    }
}

#[derive(Default)]
struct Shared {
    routes: Mutex<HashMap<String, Route>>,
    log: Mutex<Vec<Hit>>,
    down: AtomicBool,
    closed: AtomicBool,
}

pub struct Site {
    pub address: SocketAddr,
    pub origin: String,
    shared: Arc<Shared>,
}

impl Site {
    pub fn new() -> Self {
        Self::on(1)
    }

    /// At 127.0.0.`number`, which makes it a host of its own.
    pub fn on(number: u8) -> Self {
        Self::start(number, "http", Some)
    }

    /// An https site, and the certificate to trust for it.
    #[expect(deprecated, reason = "the program uses ring too")]
    pub fn secure(number: u8) -> (Self, String) {
        let issued = rcgen::generate_simple_self_signed([format!("127.0.0.{number}")]).unwrap();
        let key = PrivatePkcs8KeyDer::from(issued.signing_key.serialize_der());
        let tls = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = Arc::new(tls.with_single_cert(vec![issued.cert.der().clone()], key.into()).unwrap());
        let accept =
            move |socket| Some(rustls::StreamOwned::new(rustls::ServerConnection::new(tls.clone()).ok()?, socket));
        (Self::start(number, "https", accept), issued.cert.pem())
    }

    /// `accept` sets up each connection, or drops it.
    pub fn start<S: Read + Write>(
        number: u8,
        scheme: &str,
        accept: impl Fn(TcpStream) -> Option<S> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind(format!("127.0.0.{number}:0")).unwrap();
        let address = listener.local_addr().unwrap();
        let site = Self { address, origin: format!("{scheme}://{address}"), shared: Arc::default() };
        let (shared, accept) = (site.shared.clone(), Arc::new(accept));
        thread::spawn(move || {
            for socket in listener.incoming().flatten().take_while(|_| !shared.closed.load(Ordering::SeqCst)) {
                let (shared, accept) = (shared.clone(), accept.clone());
                thread::spawn(move || accept(socket).map(|stream| shared.answer(stream)));
            }
        });
        site
    }

    pub fn url(&self, target: &str) -> String {
        format!("{}{target}", self.origin)
    }

    pub fn put(&self, target: &str, reply: Reply) -> &Self {
        self.route(target, move |_| reply.clone())
    }

    pub fn page(&self, target: &str, html: impl AsRef<str>) -> &Self {
        self.put(target, Reply::html(html))
    }

    /// A target that ends in `*` is a prefix.
    pub fn route(&self, target: &str, route: impl Fn(&Hit) -> Reply + Send + Sync + 'static) -> &Self {
        self.shared.routes.lock().unwrap().insert(target.into(), Arc::new(route));
        self
    }

    pub fn remove(&self, target: &str) {
        self.shared.routes.lock().unwrap().remove(target);
    }

    /// While it is down, it hangs up on every request.
    pub fn set_down(&self, down: bool) {
        self.shared.down.store(down, Ordering::SeqCst);
    }

    pub fn hits(&self) -> Vec<Hit> {
        self.shared.log.lock().unwrap().clone()
    }

    /// In order, and less the two that every crawl tries.
    pub fn asked(&self) -> Vec<String> {
        self.hits()
            .into_iter()
            .map(|hit| hit.target)
            .filter(|target| target != "/favicon.ico" && target != "/sitemap.xml")
            .collect()
    }

    pub fn times_asked(&self, target: &str) -> usize {
        self.hits().iter().filter(|hit| hit.target == target).count()
    }

    pub fn times_asked_under(&self, prefix: &str) -> usize {
        self.hits().iter().filter(|hit| hit.target.starts_with(prefix)).count()
    }

    pub fn forget_hits(&self) {
        self.shared.log.lock().unwrap().clear();
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::SeqCst);
        drop(TcpStream::connect(self.address));
    }
}

impl Shared {
    fn answer(&self, mut socket: impl Read + Write) -> io::Result<()> {
        let mut reader = BufReader::new(&mut socket);
        if !reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
            return Ok(());
        }
        let lines: Vec<String> =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let target: String = lines[0].split(' ').nth(1).unwrap_or_default().into();
        let headers: HashMap<String, String> = lines[1..]
            .iter()
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.to_lowercase(), value.into()))
            .collect();
        let mut body = Vec::new();
        reader
            .take(headers.get("content-length").map_or(0, |length| length.parse().unwrap()))
            .read_to_end(&mut body)?;
        let (place, hit) = {
            let mut log = self.log.lock().unwrap();
            let attempt = 1 + log.iter().filter(|hit| hit.target == target).count();
            log.push(Hit {
                target: target.clone(),
                method: lines[0].split(' ').next().unwrap_or_default().into(),
                body,
                headers,
                attempt,
                began: Instant::now(),
                answered: Instant::now(),
            });
            (log.len() - 1, log[log.len() - 1].clone())
        };
        if self.down.load(Ordering::SeqCst) {
            return Ok(());
        }
        let route = {
            let routes = self.routes.lock().unwrap();
            let by_prefix =
                routes.iter().filter(|(own, _)| own.strip_suffix('*').is_some_and(|prefix| target.starts_with(prefix)));
            routes.get(&target).or(by_prefix.max_by_key(|(own, _)| own.len()).map(|(_, route)| route)).cloned()
        };
        let mut reply = route.map_or_else(|| Reply::html("No such page").status(404), |route| route(&hit));
        if reply.headers.iter().any(|(name, tag)| name == "ETag" && hit.headers.get("if-none-match") == Some(tag)) {
            reply = Reply::default().status(304);
        }
        thread::sleep(reply.pause);
        if let Some(hit) = self.log.lock().unwrap().get_mut(place) {
            hit.answered = Instant::now();
        }
        match reply.raw.clone() {
            Some(write) => write(&mut socket),
            None => socket.write_all(&reply.header("Connection", "close").to_bytes()),
        }?;
        socket.flush()
    }
}
