//! The rows of tables in PDF and RTF, as comparisons and evidence sheets show them.

use crate::support::Reply;
use crate::support::files::pdf_drawing;
use crate::support::warcs::archive_of;

/// Draws each text at its position, in this order. A letter is 6 points wide.
fn texts(texts: &[(u32, u32, &str)]) -> String {
    texts.iter().map(|(x, y, text)| format!("BT /F2 10 Tf {x} {y} Td ({text}) Tj ET\n")).collect()
}

/// The borders of a grid.
fn grid(xs: &[u32], ys: &[u32]) -> String {
    let vertical = xs.iter().map(|x| format!("{x} {} m {x} {} l S\n", ys[0], ys[ys.len() - 1]));
    vertical.chain(ys.iter().map(|y| format!("{} {y} m {} {y} l S\n", xs[0], xs[xs.len() - 1]))).collect()
}

fn pdf(drawing: &str) -> Reply {
    Reply::new("application/pdf", pdf_drawing("Fees", drawing))
}

/// The fee for law starts at `x`.
fn fees(x: u32) -> String {
    let head = [(72, 730, "These apply from autumn."), (72, 700, "Course"), (200, 700, "Home"), (300, 700, "Overseas")];
    let art = [(72, 660, "Fine art"), (72, 649, "and design"), (200, 660, "8000"), (300, 660, "21000")];
    texts(&[&head[..], &[(72, 680, "Law"), (x, 680, "9250")], &art, &[(72, 620, "Ask the office.")]].concat())
}

/// The lines of a document, with bars between cells.
fn shown(drawing: &str) -> String {
    let yearbook = archive_of(&[("a.pdf", "2021-01-01", pdf(drawing)), ("b.pdf", "2021-01-01", pdf(""))]);
    yearbook.ok(&["diff", "campus.test/a.pdf", "--with", "campus.test/b.pdf"]).replace('\t', " | ")
}

#[test]
fn a_fee_that_moved_to_another_column_shows() {
    let borders = grid(&[68, 196, 296, 396], &[714, 694, 674, 642]);
    let rtf = |law: &str| {
        let rows = [r"Course\cell Home\cell Overseas", law, r"Fine art\par and design\cell 8000\cell 21000"];
        let rows = rows.map(|cells| format!(r"\trowd\cellx1\cellx2\cellx3\pard\intbl {cells}\cell\row")).concat();
        Reply::new("application/rtf", format!(r"{{\rtf1 These apply from autumn.\par{rows}\pard Ask the office.}}"))
    };
    for (name, [old, new]) in [
        ("ruled.pdf", [200, 300].map(|x| pdf(&(fees(x) + &borders)))),
        ("plain.pdf", [200, 300].map(|x| pdf(&fees(x)))),
        ("fees.rtf", [r"Law\cell 9250\cell ", r"Law\cell\cell 9250"].map(rtf)),
    ] {
        let yearbook = archive_of(&[(name, "2021-01-01", old), (name, "2021-02-01", new)]);
        let (url, server) = (format!("campus.test/{name}"), yearbook.serve(&[]));
        let diff = yearbook.ok(&["diff", &url, "--context", "5"]).replace('\t', " | ");
        let rows =
            "autumn.\nCourse | Home | Overseas\nLaw | {+(empty)+} | 9250\nFine art and design | 8000 | 21000\nAsk";
        assert!(diff.contains(rows), "{name}: {diff}");
        server.get(&format!("/compare?url={url}")).says(&["(empty)"]);
        server.get(&format!("/evidence?url={url}")).says(&["(empty)", "Fine art and design"]);
        assert!(yearbook.found(&["empty"]).is_empty());
    }
}

#[test]
fn a_cell_that_spans_rows_leaves_no_empty_one() {
    let words = [(72, 700, "Course"), (200, 700, "Fee"), (72, 680, "Law"), (200, 680, "9250"), (200, 660, "8000")];
    let text = shown(&(texts(&words) + &grid(&[68, 196, 296], &[714, 694, 654]) + "196 674 m 296 674 l S"));
    assert!(text.contains("Law | 9250") && text.contains("(merged) | 8000"), "{text}");
}

#[test]
fn numbers_that_are_set_flush_right_stay_under_their_headings() {
    let head = [(72, 700, "Course"), (200, 700, "Home"), (300, 700, "Overseas")];
    let body = [(72, 680, "Law"), (372, 680, "9250"), (72, 660, "Art"), (278, 660, "700"), (366, 660, "21000")];
    let text = shown(&texts(&[&head[..], &body].concat()));
    assert!(text.contains("Law | (empty) | 9250") && text.contains("Art | 700 | 21000"), "{text}");
}

#[test]
fn prose_in_columns_and_lists_are_no_tables() {
    let line = |x, row: u32| (x, 700 - 12 * row, "the council sets the fees in June");
    let by_column: Vec<_> = [72, 320].into_iter().flat_map(|x| (0..12).map(move |row| line(x, row))).collect();
    let by_line: Vec<_> = (0..12).flat_map(|row| [72, 320].map(|x| line(x, row))).collect();
    let list = vec![(72, 700, "1."), (100, 700, "Enrol"), (72, 680, "2."), (100, 680, "Pay")];
    for words in [by_column, by_line, list] {
        let text = shown(&texts(&words));
        assert!(text.contains(words[1].2) && !text.contains('|'), "{text}");
    }
}
