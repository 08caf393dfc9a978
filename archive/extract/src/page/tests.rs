use yearbook_formats::digest::Sha1;

use crate::payload::text_of;

#[test]
fn a_page_gives_what_a_reader_sees() {
    let page = "<title>Fees &amp;\n dues</title><style>p{}</style><script>var x</script><svg><title>icon</title></svg>\
            <p><b>H</b>erbarium\n fac&#x327;ade\x1b</p>after<table><tr><td>a<td>b</table><template><p>later</p></template>\
            <ruby>図<rt>と</rt>書<rt>しょ</ruby>";
    let text = text_of("text/html", page);
    assert_eq!((&*text.metadata.title, &*text.body), ("Fees & dues", "Herbarium façade\nafter\na\nb\n図書"));
}

#[test]
fn menus_are_known_by_their_tags_their_names_or_their_links() {
    let page = "<header><h1>Fees</h1>Apply now</header><div class='wrap has-sidebar'><div id=leftnav><h2>More</h2></div>\
            <a href=/a>Home</a><a href=/b>News</a> |<p>See <a href=/c>the rules</a> first.<img alt=Crest></div>\
            <div class=menu><h1>Lunch</h1>Soup</div><div role=contentinfo>1 College Road</div>";
    let text = text_of("text/html", page);
    assert_eq!((&*text.metadata.title, &*text.headings), ("Fees", "Fees\nLunch"));
    assert_eq!(text.body, "Fees\nSee the rules first.\nLunch\nSoup");
    assert_eq!(text.asides, "Apply now\nMore\nHome News |\nCrest\n1 College Road");
}

#[test]
fn lines_come_in_their_order_with_a_row_as_one() {
    let text = text_of(
        "text/html",
        "<nav>Home</nav><h1>Fees</h1><table><tr><th>BA<td><a href=/a>1</a><tr><td>MA<td>2</table>End",
    );
    let lines: Vec<_> = text.lines().into_iter().map(|line| (line.text, line.is_heading)).collect();
    assert_eq!(lines, ["Home", "Fees", "BA\t1", "MA\t2", "End"].map(|text| (text.to_string(), text == "Fees")));
}

#[test]
fn what_changes_the_meaning_of_words_is_shown_and_is_a_change() {
    let hash = |page: &str| text_of("text/html", page).hash(&Sha1([0; 20]));
    for (page, shown, plain, is_the_same) in [
        (
            "<table><tr><td>MBA<td>&nbsp;<td>9000<td></table>",
            "MBA\t(empty)\t9000",
            "<table><tr><td>MBA<td>9000<td><td></table>",
            false,
        ),
        ("By <s>1 <b>March</b></s> 9 May", "By [struck out: 1 March] 9 May", "By 1 March 9 May", false),
        (
            "Fee 100 <span style='color: red; Display : none'>999</span>",
            "Fee 100 [hidden at first: 999]",
            "Fee 100 999",
            false,
        ),
        ("<div hidden><p>Closed</div>", "[hidden at first: Closed]", "Closed", false),
        ("<nav hidden>Home</nav>", "Home", "<nav>Home</nav>", true),
        ("10<sup>2</sup> m", "10^2 m", "102 m", false),
        ("Stu&shy;dien&#x200b;geld", "Studiengeld", "Studiengeld", true),
        ("学費は\n  五万円", "学費は五万円", "学費は五万円", true),
    ] {
        assert_eq!(text_of("text/html", page).lines()[0].text, shown);
        assert_eq!(hash(page) == hash(plain), is_the_same, "{page}");
    }
    assert_eq!(text_of("text/html", "<h1><s>Old</s> fees<sup>1</sup></h1>").metadata.title, "Old fees 1");
}

#[test]
fn omitted_end_tags_and_broken_lines_lose_nothing() {
    assert_eq!(
        text_of("application/xhtml+xml", "<script src='a'/><p>See<br/>the <br/><a href='b'>rules</a></p>").body,
        "See the rules"
    );
    assert!(text_of("text/html", &format!("{}end", "<tr><td>a<td>b".repeat(60_000))).body.ends_with("bend"));
}

#[test]
fn only_words_make_a_text_differ() {
    let hash = |page| text_of("text/html", page).hash(&Sha1([page.len() as u8; 20]));
    let plain = hash("<p>one</p><p>two three");
    assert_eq!(plain, hash("<meta name=date content=2027-01-01><nav>one two</nav><!-- 7 --> <a href=?t=1>three</a>"));
    assert_ne!(plain, hash("<p>one three two"));
    assert_eq!(hash("<script>1</script>"), hash("<script>22</script>"));
}

#[test]
fn blocks_are_rated_by_their_labels_their_place_and_their_links() {
    use crate::text::blocks::Likelihood::{Evident, Possible, Probable, Sidebar};
    let list = "<ul><li><a href=/a>Regatta</a> 3 May<li><div><a href=/b>Bursary</a></div></ul>";
    let items = "Regatta 3 May\nBursary";
    for (page, expected) in [
        (format!("<main><p>Fee 90</p>{list}<footer>By us</footer></main>"), vec![(items, Possible)]),
        (format!("<main><aside>Fee 90{list}</aside></main>"), vec![("Fee 90", Possible), (items, Probable)]),
        (
            format!("<aside><div>Mode</div>{list}<div>Full-time</div></aside><footer><p>2027<p>Edited today</footer>"),
            vec![("Mode\nFull-time", Sidebar), (items, Evident), ("2027", Probable), ("Edited today", Probable)],
        ),
        (
            format!("<div><h1>Fees</h1><p>Fee 90</div><div>{list}</div><div>2027<p>Campus</div>"),
            vec![(items, Probable), ("2027\nCampus", Possible)],
        ),
        ("<table><tr><td class=menu>Go<td id=content><div>Fee 90</div></table>".into(), vec![("Go", Probable)]),
        ("<div><h1>Fees</h1><table><tr><td>BA<td>Open</table></div>".into(), vec![]),
        (
            "<nav><ul><li><a href=/a>Halls</a><ul><li><a href=/b>Rent</a></ul><li><a href=/c>Fees</a></ul></nav>"
                .into(),
            vec![("Halls\nFees", Evident), ("Rent", Evident)],
        ),
        ("<p><a href=/a>Halls</a> | <a href=/b>Fees</a></p><h1>Rent</h1>90".into(), vec![("Halls | Fees", Probable)]),
        ("<div class=menu><h1>Lunch</h1>Soup</div>".into(), vec![]),
    ] {
        let text = text_of("text/html", &page);
        let words: Vec<String> = (0..text.blocks.len()).map(|block| text.words_of(|own| own == block)).collect();
        let found: Vec<_> = words.iter().zip(&text.blocks).map(|(words, block)| (&**words, block.likelihood)).collect();
        assert_eq!(found, expected, "{page}");
    }
}

#[test]
fn a_text_without_its_blocks_is_that_of_a_page_that_never_had_them() {
    let content = "<main><h1>Fees</h1><table><tr><td>BA<td><td>90</table></main>";
    let (mut themed, bare) = (
        text_of("text/html", &format!("<div><h2>News</h2></div>{content}<footer>Us</footer>")),
        text_of("text/html", content),
    );
    themed.remove_blocks(|_| true);
    assert_eq!((&themed.headings, &themed.asides, themed.lines()), (&bare.headings, &bare.asides, bare.lines()));
    assert_eq!(themed.hash(&Sha1([0; 20])), bare.hash(&Sha1([1; 20])));
}
