//! Scripts that are parsed in child processes.

use super::together;
use crate::support::Reply;
use crate::support::warcs::archive_of;

fn bundle(name: usize, functions: usize) -> String {
    (0..functions)
        .map(|number| format!("function f{name}_{number}(a) {{ return location.href + a[{number}] }}\n"))
        .collect()
}

fn script(source: String) -> Reply {
    Reply::new("text/javascript", source)
}

#[test]
fn a_class_gets_its_scripts_rewritten_whether_they_are_one_or_many() {
    let names: Vec<String> = (0..30).map(|number| format!("{number}.js")).collect();
    let mut files: Vec<_> =
        names.iter().zip(0..).map(|(name, n)| (&**name, "2020-01-01", script(bundle(n, 400)))).collect();
    files.push(("large.js", "2020-01-01", script(bundle(0, 12_000))));
    files.push(("inline", "2020-01-01", Reply::html(format!("<script>{}</script>", bundle(1, 12_000)))));
    let yearbook = archive_of(&files);
    let targets = names.iter().flat_map(|name| [format!("js_/campus.test/{name}"), "js_/campus.test/large.js".into()]);
    let targets = targets.chain(vec!["mp_/campus.test/inline".into(); 5]);
    for answer in together(&yearbook.serve(&[]), targets.map(|target| format!("/web/2020{target}"))) {
        let text = answer.text();
        let is_rewritten = text.contains("__yb(location).href") && !text.contains("return location");
        assert!(answer.status == 200 && answer.whole && is_rewritten, "{}: {}", answer.url, answer.status);
    }
}

#[test]
fn a_script_beyond_the_parser_s_limits_is_tried_once_and_served_as_it_is() {
    let source = format!("{}top", "(".repeat(3_000_000));
    let yearbook = archive_of(&[("deep.js", "2020-01-01", script(source.clone()))]);
    let server = yearbook.serve(&[]);
    let answers = together(&server, vec!["/web/2020js_/campus.test/deep.js".into(); 5]);
    assert!(answers.iter().all(|answer| answer.body == source.as_bytes()));
    assert_eq!(server.process.said().matches("deep.js is replayed as it is").count(), 1);
}
