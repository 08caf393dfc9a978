//! Servers that have only HTTP/2.

use std::convert::Infallible;
use std::pin::Pin;

use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use openssl::ssl::{AlpnError, Ssl, SslContext, select_next_proto};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;

use super::trusting;
use crate::support::certificates::Profile;

/// What a server does with a client that has not chosen HTTP/2.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Otherwise {
    Alert,
    HangUp,
    /// It offers HTTP/1.1 too, and hangs up after the request.
    Drop,
    Frames,
    Status(u16),
    /// It has HTTP/1.1 too, and forbids everything there.
    Forbid,
}

async fn answer(context: SslContext, socket: TcpStream, otherwise: Otherwise) -> Option<()> {
    let mut stream = tokio_openssl::SslStream::new(Ssl::new(&context).ok()?, socket).ok()?;
    Pin::new(&mut stream).accept().await.ok()?;
    if stream.ssl().selected_alpn_protocol() != Some(b"h2") && otherwise != Otherwise::Frames {
        if otherwise != Otherwise::HangUp {
            stream.read_buf(&mut Vec::with_capacity(4096)).await.ok()?;
        }
        let status = match otherwise {
            Otherwise::Status(status) => status,
            Otherwise::Forbid => 403,
            _ => return None,
        };
        stream.write_all(format!("HTTP/1.0 {status} No\r\nContent-Length: 0\r\n\r\n").as_bytes()).await.ok()?;
        return stream.shutdown().await.ok();
    }
    let page = service_fn(|request: Request<_>| async move {
        let body = format!("<a href=/next>{}</a>", request.uri().path());
        Ok::<_, Infallible>(Response::builder().header("Content-Type", "text/html").body(body).unwrap())
    });
    hyper::server::conn::http2::Builder::new(TokioExecutor::new())
        .serve_connection(TokioIo::new(stream), page)
        .await
        .ok()
}

#[test]
fn http2_is_spoken_only_to_a_server_that_has_nothing_else_and_is_stored_as_http1() {
    use Otherwise::{Alert, Drop, Forbid, Frames, HangUp, Status};
    let (root, runtime) = (Profile::authority().signed_by(None), Runtime::new().unwrap());
    let leaf = Profile::server("127.0.0.1").signed_by(Some(&root));
    for otherwise in [Alert, HangUp, Drop, Frames, Status(403), Status(426), Status(505), Forbid] {
        let mut context = leaf.server();
        context.set_alpn_select_callback(move |_, offered| {
            let own: &[u8] =
                if matches!(otherwise, Drop | Forbid | Status(426 | 505)) { b"\x02h2\x08http/1.1" } else { b"\x02h2" };
            select_next_proto(own, offered).ok_or(if otherwise == Alert {
                AlpnError::ALERT_FATAL
            } else {
                AlpnError::NOACK
            })
        });
        let (context, listener) = (context.build(), runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap());
        let origin = format!("https://{}", listener.local_addr().unwrap());
        runtime.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(answer(context.clone(), socket, otherwise));
            }
        });
        let yearbook = trusting(&root, "retries = 0");
        yearbook.run(&["crawl", &origin]);

        let records = yearbook.records();
        if otherwise == Forbid {
            assert!(yearbook.captures_of(&format!("{origin}/"))[0].head().contains(" 403 "));
            assert!(records.iter().all(|record| record.field("WARC-Protocol").is_empty()));
            continue;
        }
        let url = format!("{origin}/next");
        assert_eq!(yearbook.ok(&["get", &url]), "<a href=/next>/next</a>", "{otherwise:?}");
        let [response, request] = records.iter().filter(|record| record.url() == url).collect::<Vec<_>>()[..] else {
            panic!("{otherwise:?}")
        };
        assert!(
            response.head().starts_with("http/1.1 200 ok")
                && request.head().starts_with("get /next http/1.1\r\nhost: ")
        );
        let fields = ["WARC-Protocol", "Yearbook-Certificate", "Yearbook-Legacy-TLS"].map(|name| response.field(name));
        assert_eq!(fields, ["h2", "verified", ""]);
    }
}
