//! What the browser may ask for, and what it waits for.

use std::net::{TcpListener, UdpSocket};

use super::{crawl, crawl_with_faults, fetching};
use crate::support::{Reply, Site, Yearbook, links};

#[test]
#[ignore = "needs chromium and the helper"]
fn every_request_is_the_crawler_s_and_none_changes_anything() {
    let (site, elsewhere) = (Site::new(), Site::on(2));
    let (socket, datagrams) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let [tcp, udp] = [socket.local_addr(), datagrams.local_addr()].map(Result::unwrap);
    let script = format!(
        "const at = name => ['', name].join('/');
         for (const method of ['POST', 'PUT', 'DELETE']) fetch(at('sent'), {{method}});
         navigator.sendBeacon(at('sent'));
         ['forbidden', 'excluded', 'logout', 'moved'].forEach(name => fetch(at(name)));
         fetch(['http:', '', '{}', 'guarded'].join('/'));
         new WebSocket('ws://{tcp}/');
         const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:{udp}'}}]}});
         peer.createDataChannel('a'); peer.setLocalDescription();
         new Worker(at('worker')).onmessage = event => document.body.append(event.data);
         document.body.append(Object.assign(document.createElement('iframe'), {{src: at('frame')}}));
         open(at('popup')); alert('Hello');
         setTimeout(() => document.forms[0].submit(), 300); setTimeout(() => location = at('onward'), 900)",
        elsewhere.address
    );
    site.page("/", format!("<body><form method=post action=/sent></form><script>{script}</script>"))
        .put("/robots.txt", Reply::new("text/plain", "User-agent: *\nDisallow: /forbidden"))
        .put("/moved", Reply::redirect("/there"))
        .put(
            "/worker",
            Reply::new("text/javascript", "fetch(['', 'data', 'w'].join('/')).then(r => r.text()).then(postMessage)"),
        )
        .put("/data/w", Reply::new("text/plain", "amber"))
        .page("/frame", fetching("framed"));
    let yearbook =
        Yearbook::with(&format!("browser = true\nmin_delay = '100ms'\nexclude = ['{}']", site.url("/excluded")));
    crawl_with_faults(&yearbook, &site);

    let mut asked = site.asked();
    asked.sort();
    assert_eq!(
        asked,
        ["/", "/data/framed", "/data/w", "/frame", "/moved", "/onward", "/robots.txt", "/there", "/worker"]
    );
    assert!(site.hits().iter().all(|hit| hit.method == "GET") && elsewhere.hits().is_empty());
    assert!(site.hits().windows(2).all(|pair| (pair[1].began - pair[0].answered).as_millis() >= 100));
    socket.set_nonblocking(true).and(datagrams.set_nonblocking(true)).unwrap();
    assert!(socket.accept().is_err() && datagrams.recv(&mut [0; 99]).is_err());
    assert!(yearbook.found(&["amber"]).contains(&site.url("/")));
}

#[test]
#[ignore = "needs chromium and the helper"]
fn it_reads_late_data_shadow_trees_boxes_that_scroll_and_routes_after_a_hash() {
    let (site, yearbook) = (Site::new(), Yearbook::with("browser = true"));
    let load = "const load = name => fetch(['', 'data', name].join('/')).then(r => r.text());";
    let pages = [
        ("large", "document.head.append(Object.assign(document.createElement('script'), {src: ['', 'bundle'].join('/')}))"),
        ("interval", "let n = 0; setInterval(async () => ++n == 5 && box.append(await load('interval')), 100)"),
        ("polls", "setInterval(() => load('seats?_=' + Date.now()), 50); load('polls').then(text => box.append(text))"),
        ("rows", "box.style = 'height: 300px; overflow: auto'; box.innerHTML = '<div style=height:30000px></div>';
                  load('rows').then(text => box.onscroll = () => box.firstChild.innerHTML = `<p>${Math.abs(box.scrollTop - 21000) < 150 ? text : 'row'}</p>`)"),
        ("accept", "fetch(['', 'data', 'accept'].join('/'), {headers: {Accept: 'text/x-part'}}).then(r => r.text()).then(text => box.append(text))"),
        ("late", "setTimeout(async () => document.body.append(await load('late')), 1500)"),
        ("shadow", "load('shadow').then(text => box.attachShadow({mode: 'closed'}).append(text))"),
        ("box", "box.style = 'height: 300px; overflow: auto'; box.innerHTML = '<hr style=height:3000px>';
                 box.addEventListener('scroll', async () => box.scrollTop > 2500 && !box.title && (box.title = 1, box.append(await load('box'))))"),
        ("hash", "box.innerHTML = '<a href=#/hash>on</a>'; onhashchange = async () => box.innerText = await load(location.hash.slice(2))"),
        ("clock", "setInterval(() => box.innerText = Date.now(), 20); load('clock').then(text => document.body.append(text))"),
        ("blocking", "const x = new XMLHttpRequest; x.open('GET', ['', 'data', 'blocking'].join('/'), false); x.send(); box.append(x.responseText)"),
    ];
    site.page("/", links(pages.map(|(name, _)| format!("/{name}/page"))));
    site.put(
        "/bundle",
        Reply::new(
            "text/javascript",
            format!("/*{}*/ load('large').then(text => box.append(text))", " ".repeat(8 << 20)),
        ),
    );
    for (name, script) in pages {
        site.page(&format!("/{name}/page"), format!("<div id=box></div><script>{load}{script}</script>"));
        site.put(&format!("/data/{name}"), Reply::new("text/x-part", format!("shown{name}")));
    }
    crawl(&yearbook, &site);
    assert!(site.times_asked_under("/data/seats") <= 16);
    assert!(site.hits().iter().any(|hit| hit.target == "/data/accept" && hit.headers["accept"] == "text/x-part"));
    for (name, _) in pages {
        assert_eq!(yearbook.found(&[&format!("shown{name} type:html")]), [site.url(&format!("/{name}/page"))]);
    }
}
