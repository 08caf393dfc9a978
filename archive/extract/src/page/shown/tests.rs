use proptest::prelude::*;
use yearbook_formats::digest::Sha1;

use crate::payload::text_of;

fn body(page: &str) -> String {
    text_of("text/html", page).body.replace('\n', "|")
}

fn obfuscated(address: &str, key: u8) -> String {
    [key].into_iter().chain(address.bytes().map(|byte| byte ^ key)).map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn a_shadow_root_is_read_as_a_browser_lays_it_out() {
    for (page, expected) in [
        ("<x-a><template shadowrootmode=open><p>in</template></x-a>out", "in|out"),
        ("<div><template SHADOWROOT=Closed>in</template>unslotted</div>", "in"),
        (
            "<x-a><template shadowrootmode=open>on <slot name=d>no</slot> only</template><b slot=d>Friday</b></x-a>",
            "on Friday only",
        ),
        ("<x-a><template shadowrootmode=open><slot name=d>any day</slot></template></x-a>", "any day"),
        (
            "<x-a><p>b<p slot=t>a<p>c</p><template shadowrootmode=open><slot name=t></slot><slot></slot><slot>d</slot></template></x-a>",
            "a|b|c|d",
        ),
        (
            "<x-a><template shadowrootmode=open>1<x-b><template shadowrootmode=open>2 <slot></slot> 4</template>\
             <slot></slot></x-b></template>3</x-a>",
            "1|2 3 4",
        ),
        (
            "<x-a><template shadowrootmode=open>a<template>no</template></template><template shadowrootmode=open>no</template></x-a>",
            "a",
        ),
        ("<template><x-a><template shadowrootmode=open>no</template></x-a></template>a", "a"),
        ("<x-a><template shadowrootmode=other>no</template>a</x-a>", "a"),
        ("<x-a><template shadowrootmode=open><slot name=t></slot></template><p>no<pre slot=t>a</pre></x-a>", "a"),
        ("<ul><template shadowrootmode=open>no</template><li>a</ul>", "a"),
    ] {
        assert_eq!(body(page), expected, "{page}");
    }
    let deep = "<x-a><template shadowrootmode=open>a".repeat(20_000);
    assert!(body(&deep).starts_with("a|a"));
}

#[test]
fn a_noscript_gives_its_content_and_no_notice() {
    let shell = |inside: &str| {
        text_of("text/html", &format!("<noscript>{inside}</noscript><div id=root></div><script></script>"))
    };
    for nothing in [
        "You need to enable JavaScript to run this app.",
        "<strong>We're sorry but it doesn't work properly without JavaScript enabled. Please enable it to continue.</strong>",
        "Please enable JavaScript to view the <a href=//comments.test>comments.</a>",
        "<p>Bitte aktivieren Sie JavaScript.</p>",
        "<h1>Sorry!</h1><p>This site needs JavaScript.<p>Follow <a href=//help.test>these instructions</a>. Thank you.",
        "JavaScriptを有効にしてください。",
        "<iframe src=//tags.test/ns height=0>frames</iframe>",
        "<img src=//count.test/c alt='web analytics'><img src=/c alt=pixel width=1>",
        "<style>p{}</style><meta name=description content=other>",
    ] {
        let text = shell(nothing);
        assert_eq!((&*text.body, &*text.asides, &*text.metadata.description), ("", "", ""), "{nothing}");
        assert!(text.is_a_shell && text.links.is_empty(), "{nothing}");
    }
    let mixed = shell("<p>Turn on JavaScript for the map. We are in room 4.</p>");
    assert_eq!((&*mixed.body, &*mixed.asides), ("", "We are in room 4."));
    for (inside, kept) in [
        (
            "<p>Enable JavaScript.<p>Students who need support should come to the lodge.",
            "Students who need support should come to the lodge.",
        ),
        (
            "<p>This form needs JavaScript. Turn it on to continue. Please ring 1234 to book.",
            "Please ring 1234 to book.",
        ),
        ("<p>请启用JavaScript。图书馆每天开放。", "图书馆每天开放。"),
    ] {
        assert_eq!(shell(inside).asides, kept);
    }
    let content = shell("<h2>Hours</h2><p>Open <a href=/a>daily</a> from nine.<img src=a.png alt=Door>");
    assert_eq!((&*content.body, &*content.asides, content.links.len()), ("Hours\nOpen daily from nine.", "Door", 2));
    assert!(content.is_a_shell);
    assert_eq!(
        text_of("text/html", "<img data-src=a alt=Door><noscript><img src=a alt=Door></noscript>").asides,
        "Door"
    );
}

#[test]
fn an_obfuscated_address_reads_as_it_did_before_whatever_its_key() {
    let plain =
        text_of("text/html", "<p>Ask <a href=mailto:dean@campus.test>dean@campus.test</a> about all of it first");
    for key in [0, 0x10, 0xfe] {
        let (code, link) = (obfuscated("dean@campus.test", key), "/cdn-cgi/l/email-protection");
        for form in [
            format!("<a href={link} class=__cf_email__ data-cfemail={code}>[email&#160;protected]</a>"),
            format!("<a href={link}#{code}><span data-cfemail={code}>[email\u{a0}protected]</span></a>"),
            format!("<a href=https://campus.test{link}#{code}>[email&nbsp;protected]</a>"),
        ] {
            let text = text_of("text/html", &format!("<p>Ask {form} about all of it first"));
            assert_eq!(text.hash(&Sha1([key; 20])), plain.hash(&Sha1([1; 20])), "{}", text.body);
            assert!(text.links.is_empty());
        }
        let code = obfuscated("dean@campus.test?subject=Fees", key);
        let named = text_of("text/html", &format!("<p>Please write to <a href={link}#{code}>us</a>"));
        assert_eq!((&*named.body, &*named.addresses), ("Please write to us", "dean@campus.test"));
    }
    assert_eq!(body("<span data-cfemail=1é>[email protected]</span>"), "[email protected]");
}

#[test]
fn a_page_that_shows_only_its_markup_is_not_rewritten() {
    let page = "<noscript><iframe src=//tags.test></iframe></noscript><script>a.shadowRoot</script><img alt=Door>\
        <noscript><img src=a alt=Door></noscript><a href=mailto:dean@campus.test>Write</a>";
    let (base, mut signs) = (super::Base::new(&"http://campus.test/".parse().unwrap()), super::Signs::default());
    crate::page::read_markup(page.as_bytes(), &base, |token| signs.note(token, &base));
    assert!(!signs.has_noscript_content && !signs.has_shadow_roots && !super::addresses::are_in(page.as_bytes()));
}

proptest! {
    #![proptest_config(crate::seeded(1024))]

    #[test]
    fn no_word_is_shown_twice(page in "(<x-a>|</x-a>|<template shadowrootmode=open>|</template>|<slot>|</slot>|<p>|<noscript>|</noscript>|\\. |é){0,20}", at in any::<prop::sample::Index>()) {
        let mut parts: Vec<&str> = page.split_inclusive('>').collect();
        parts.insert(at.index(parts.len() + 1), " once ");
        prop_assert!(body(&parts.concat()).matches("once").count() <= 1);
    }
}
