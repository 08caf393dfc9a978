//! The institution's name, logo and colour, and the demo.

use crate::support::Yearbook;

#[test]
fn the_institution_s_name_logo_and_colour_are_on_every_page_and_wrong_ones_are_named() {
    let yearbook = Yearbook::with("[institution]\nname = 'Athēna & Co'\nlogo = 'Crest.SVG'\ncolor = '#FD0'");
    yearbook.fails(&["status"], 2, "Crest.SVG: No such file");
    yearbook.write("Crest.SVG", "<svg xmlns='http://www.w3.org/2000/svg'/>");
    let server = yearbook.serve(&[]);
    for target in ["/", "/account", "/no-such-page", "/crawls"] {
        assert!(
            server.get(target).says(&["Athēna &#38; Co Web archive"]).text().contains("src=\"/_yearbook/logo\""),
            "{target}"
        );
    }
    server.get("/").says(&["Nothing is archived yet", "sign in as a curator", "!Sample"]);
    assert!(server.get("/_yearbook/style.css").text().starts_with(":root { --brand: #ffdd00; --accent: light-dark(#7"));
    let logo = server.get("/_yearbook/logo");
    assert!(
        logo.header("content-type") == Some("image/svg+xml")
            && logo.header("content-security-policy").unwrap().ends_with("sandbox")
    );
    for (setting, says) in
        [("colour = 'red; }'", "such as \"#7a1f3d\""), ("logo = 'yearbook.toml'", "must end in .svg")]
    {
        yearbook.configure(&format!("[institution]\n{setting}"));
        yearbook.fails(&["status"], 2, says);
    }
}

#[test]
fn the_demo_has_three_years_of_changes_and_leaves_nothing_behind() {
    let yearbook = Yearbook::new();
    let (before, server) = (yearbook.files(), yearbook.demo());
    let history = server.get("/web/*/www.aldermoor.example/study/fees");
    assert!(
        history.says(&["Sample data", "with 3 changes"]).all("(\\d+) captures from")[0].parse::<u32>().unwrap() >= 36
    );
    let first_year = &history.all("from 1 January (\\d+)")[0];
    server.get(&format!("/changes?url=www.aldermoor.example&from={first_year}")).says(&[
        "Fee regulations",
        "which now redirects to",
        "was not found",
    ]);
    let folder = std::path::PathBuf::from(
        server.process.said().split_once("is serving ").unwrap().1.split_once(" at ").unwrap().0,
    );
    assert!(folder.join("warcs").exists());
    assert_eq!((server.process.terminate().code, folder.exists(), yearbook.files()), (0, false, before));
}
