use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use proptest::prelude::*;

use super::*;

/// Each URL found in a file that `/page/` led to, as its hop's letter and its path, with a mark if it is for
/// machines (`~`) or unsafe (`?` and `!`).
fn found_at(path: &str, hop: Hop, content_type: &str, body: &[u8]) -> String {
    let page = Candidate::seed("http://campus.test/page/".parse().unwrap());
    let candidate = page.child(page.url.join(path).unwrap(), hop);
    let shown = |link: &Link| {
        let url = link.url.as_str().trim_start_matches("http://campus.test").trim_start_matches("/d/");
        format!("{}:{url}{}", link.hop.letter(), ["~", "", "?", "", "!", "", "!"][link.sign as usize])
    };
    Discovery::of(&Context::new(&candidate, &Head::implied(Some(content_type))), body)
        .links
        .iter()
        .map(shown)
        .collect::<Vec<_>>()
        .join(" ")
}

fn found(content_type: &str, body: &str) -> String {
    found_at("/d/file", Hop::Embed, content_type, body.as_bytes())
}

fn packed(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn pages_give_what_scripts_would_load_or_go_to() {
    for (page, expected) in [
        (
            "<img data-src=a data-srcset='b.png 2x' data-lazy-src=c.png data-original=d.jpg data-id=5>",
            "E:a E:b.png E:c.png E:d.jpg",
        ),
        (
            "<div data-bg='url(a.png)' data-background-image=b.jpg data-href=/c/page data-toggle=modal>",
            "E:a.png E:b.jpg X:/c/page",
        ),
        (r#"<div data-slides='[{"file":"\/a.jpg"}]' data-action=/cart/go>"#, "X:/a.jpg"),
        (
            "<meta property=og:image content=/a.png><meta property=og:image:width content=600><meta name=twitter:image:src content=b.png>",
            "E:/a.png E:b.png",
        ),
        (
            "<select onchange='location=this.value'><option value=0><option value=?y=1></select><select><option value=a.html><option value=1.5>",
            "L:file?y=1 X:a.html",
        ),
        (
            "<td onclick=\"window.open('a')\" onmouseover=\"i.src='b.gif'\"><a href=\"javascript:pop('c.htm')\">",
            "L:a E:b.gif X:c.htm",
        ),
        (
            "<object><param name=Movie value=a.swf></object><applet codebase=j code=x.Y></applet>",
            "E:a.swf E:j/x/Y.class",
        ),
        (
            "<iframe srcdoc='<img src=a>'></iframe><frame src=b><svg><rect fill='url(c.svg#p)'/></svg>",
            "E:a E:b E:c.svg",
        ),
        (r#"<script type=importmap>{"imports":{"a":"./a.js","b/":"/b/"}}</script>"#, "E:a.js"),
        ("<script>document.write('<img src=\"a.gif\">' + '<a href=\"' + b)</script>", "X:a.gif"),
        ("<script>row = '<a href=a/1 data-method=put>x</a><a href=b?i=1>Ban</a>'</script>", "X:a/1! X:b?i=1!"),
        ("<form action=a><button formaction=b>go</button></form><a href=c ping=d>c</a>", "L:c"),
        (
            "<a href=a data-method=delete>x</a><a href=b onclick='return confirm(1)'>x</a><a href=c?i=1><b>Log out</b></a>",
            "L:a! L:b! L:c?i=1!",
        ),
        (
            "<a href=a?i=1><i></i>Delete <span>Jane Smith</span></a><a href=b?i=1><b>Ban</b> on smoking</a> Delete\
             <a href=c?i=1><img alt=Remove></a><area href=d?i=1 alt=Edit><x-button href=e?i=1>Ban</x-button><a href=f?i=1>Like",
            "L:a?i=1! L:b?i=1 L:c?i=1! L:d?i=1! L:e?i=1! L:f?i=1?",
        ),
        (
            "<link rel=alternate type=application/ld+json href=a><link rel=EditURI href=b><link rel=https://api.w.org/ href=c>\
             <link rel=search type=application/opensearchdescription+xml href=d><link rel=shortlink href=e><a href=e></a>",
            "L:a~ L:b~ L:c~ L:d~ L:e",
        ),
        (
            "<link rel=alternate hreflang=fr href=a><link rel=alternate type=application/pdf href=b><link rel=next href=c>\
             <link rel=alternate type=application/feed+json href=d><link rel=alternate type=application/rdf+xml title='RSS 1.0' href=e>\
             <link rel=sitemap type=application/xml href=f><link rel='canonical shortlink' href=g><link rel=preload as=fetch type=application/json href=h>",
            "L:a L:b L:c L:d L:e L:f L:g E:h",
        ),
        (
            "<link rel=alternate type=application/rdf+xml title='Campus news' href=a><link rel=meta type=application/rdf+xml href=b>\
             <link rel=alternate type=application/rdf+xml title=RDF+XML href=c>",
            "L:a L:b~ L:c~",
        ),
        (
            "<model-viewer src=a.glb poster=b.webp ios-src=c.usdz skybox-image=d.jpg alt=e.png></model-viewer>\
             <turbo-frame src=news></turbo-frame><x-img :src=item.png src={{item.png}}>",
            "E:c.usdz E:d.jpg E:a.glb E:b.webp X:news",
        ),
        ("<a href=sql-delete.html>DELETE</a><a href=wiki?id=delete>Delete</a>", "L:sql-delete.html L:wiki?id=delete"),
    ] {
        assert_eq!(found("text/html", page), expected, "{page}");
    }
}

#[test]
fn scripts_give_imports_by_their_own_url_and_the_rest_by_the_pages() {
    for (script, expected) in [
        ("import a from './a.js'; import 'lodash'; export * from '../b.js'; import(`./c.js`)", "E:a.js E:/b.js E:c.js"),
        (
            "new Worker(new URL('w.js', import.meta.url)); fetch('data'); x.open('GET', '/e')",
            "E:w.js E:/page/data E:/e",
        ),
        ("// 'a.png'\n/* 'b.png' */ s.replace(/['\"]/g, ''); half = (a) / 2; v = \"\\u002fc.png\"", "X:/c.png"),
        (
            "location.href = 'next'; t = ['text/html', 'a.b', 'vue.js', '.png', '/', 'en/us', '/^a$/', 'see a.pdf']",
            "L:/page/next",
        ),
        (
            "deps = ['img/a.png', 'd/b.css', './c.png']",
            "X:/img/a.png X:/page/img/a.png X:b.css X:/page/d/b.css X:c.png X:/page/c.png",
        ),
        (
            "const api = '/events', site = {to: '/send', list: '/staff'}; fetch(api); $.get(site.list, show); fetch(site.to, {method: 'POST'})",
            "X:/events X:/send X:/staff E:/events E:/staff",
        ),
        ("u = '/img/' + n + '.png'; v = `/p/${n}.png`; w = '/user/:id'; x = '/find?q='", ""),
        (
            "fetch('/vote', {method: 'POST'}); x.open('POST', '/save'); $.post('/like'); navigator.sendBeacon('/log')",
            "",
        ),
    ] {
        assert_eq!(found("application/x-javascript", script), expected, "{script}");
    }
    assert_eq!(found_at("/d/a.js", Hop::Embed, "text/plain", b"import './b.js'"), "E:b.js");
}

#[test]
fn manifests_feeds_pictures_and_playlists_give_their_files() {
    let timeline = "<SegmentTemplate media='$Time$.m4s'><SegmentTimeline><S t='5' d='10' r='1'/></SegmentTimeline></SegmentTemplate>";
    let dash = format!(
        "<MPD mediaPresentationDuration='PT0M7S'><Period><BaseURL>v/</BaseURL><AdaptationSet>\
        <SegmentTemplate initialization='$RepresentationID$.mp4' media='$Number%02d$.m4s' duration='40' timescale='10'/><Representation id='hd'/>\
        </AdaptationSet><AdaptationSet><Representation>{timeline}</Representation><Representation><BaseURL>a.mp4</BaseURL></Representation>\
        </AdaptationSet></Period></MPD>"
    );
    for (content_type, body, expected) in [
        ("application/manifest+json", r#"{"start_url":"./","icons":[{"src":"i"}]}"#, "E:i L:"),
        ("application/json", r#"{"body":"<img src=\"\/a.png\">","type":"image\/png"}"#, "X:/a.png"),
        (
            "application/json",
            r#"{"guid":{"rendered":"/old?p=1"},"_links":{"author":[{"href":"/api/users/1"}],"next":[{"href":"/api/posts/page2"}],
                "file":{"href":"/a.pdf"}},"link":"/post","card":"/oembed?url=a"}"#,
            "X:/old?p=1~ X:/api/users/1~ X:/api/posts/page2 X:/a.pdf X:/post X:/oembed?url=a~",
        ),
        (
            "image/svg+xml",
            "<?xml version='1.0'?><svg><style>@import 'a.css';</style><use xlink:href='b.svg#x'/><a href='c'/></svg>",
            "E:a.css E:b.svg L:c",
        ),
        (
            "text/html",
            "<?xml version='1.0'?><rss><item><link>a?b=1&amp;c&d</link><enclosure url='e.mp3'/></item></rss>",
            "L:a?b=1&c&d E:e.mp3",
        ),
        (
            "application/rss+xml",
            "<?xml-stylesheet href='s.xsl'?><rss><description><![CDATA[<img src=i>]]></description></rss>",
            "E:s.xsl E:i",
        ),
        ("application/atom+xml", "<feed><link rel='edit' href='x'/><entry><link href='a'/></entry></feed>", "L:a"),
        ("text/xml", "<sitemapindex><sitemap><loc> /m.xml </loc></sitemap></sitemapindex>", "M:/m.xml"),
        ("application/octet-stream", "#EXTM3U\n#EXT-X-MAP:URI=\"i.mp4\"\n#EXTINF:4,\r\n0.ts\r\n", "E:i.mp4 E:0.ts"),
        ("audio/x-scpls", "[playlist]\nFile1=a.mp3\nTitle1=b", "E:a.mp3"),
        ("application/dash+xml", &dash, "E:v/hd.mp4 E:v/01.m4s E:v/02.m4s E:v/5.m4s E:v/15.m4s E:v/a.mp4"),
    ] {
        assert_eq!(found(content_type, body), expected, "{body}");
    }
}

#[test]
fn sitemaps_are_read_packed_or_plain() {
    let xml = packed(GzEncoder::new(
        &b"<urlset><url><loc>http://campus.test/a</loc></url></urlset>"[..],
        Compression::fast(),
    ));
    assert_eq!(found_at("/map", Hop::Sitemap, "application/x-gzip", &xml), "L:/a");
    assert_eq!(found_at("/map.txt", Hop::Sitemap, "text/plain", b"http://campus.test/a\r\n"), "L:/a");
    assert_eq!(found_at("/notes.txt", Hop::Link, "text/plain", b"http://campus.test/a\r\n"), "");
}

#[test]
fn a_pdf_gives_its_links_wherever_they_stand() {
    let objects = packed(ZlibEncoder::new(&b"<</S/URI/URI(http://campus.test/packed)>>"[..], Compression::fast()));
    let plain = b"%PDF-1.5 <</S /URI /URI (http://campus.test/a\\(1\\)\\056html)>> <</URI <687474703a2f2f63616d7075732e746573742f62>>>";
    let pdf =
        [plain, &vec![b' '; (4 << 20) - plain.len() - 30][..], b"<</Type/ObjStm/N 1>>stream\r\n", &objects].concat();
    assert_eq!(found_at("/get?id=1", Hop::Link, "application/octet-stream", &pdf), "L:/a(1).html L:/b L:/packed");
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn a_link_is_found_however_it_is_quoted_escaped_and_surrounded(
        name in "[a-z]{1,6}(/[a-zσ]{1,4})?",
        quote in "['\"]?",
        tag in "(a|A) (href|HREF)[ \n]?=[ \n]?",
        around in "(<p>|</div>|<!-- <a href=no> -->|<script>a<b</script>|<br/>|text &amp; |<td x='>'>){0,6}",
    ) {
        let page = format!("{around}<{tag}{quote}{name}?a=1&amp;b=2#c{quote}>x</a>{around}");
        let expected = Url::parse(&format!("http://campus.test/d/{name}?a=1&b=2")).unwrap();
        prop_assert_eq!(found("text/html; charset=utf-8", &page), format!("L:{}", &expected.as_str()["http://campus.test/d/".len()..]));
    }

    #[test]
    fn no_input_makes_a_reader_fail(body in r#"(<MPD>|<S r='9'/>|</|<rss>|<loc>|<\?|&#|/URI ?[(<]|\\[ux0]?|['"`/$%>)é\n=]|url\(|<a href=|import|#EXTM3U|[a0 ]){0,24}"#) {
        let candidate = Candidate::seed("http://campus.test/".parse().unwrap());
        for kind in ["text/html", "text/css", "text/javascript", "text/xml", "application/pdf", "audio/mpegurl", "application/json"] {
            let mut found = Discovery::default();
            prop_assert!(found.read(&Context::new(&candidate, &Head::implied(Some(kind))), body.as_bytes()).is_ok());
            prop_assert!(found.links.iter().all(|link| link.url.scheme() == "http" && link.url.fragment().is_none()));
        }
    }
}
