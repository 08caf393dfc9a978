//! Why a search with dates found nothing, and which search would find something.

use yearbook_archive::access::view::View;
use yearbook_archive::query::search::{self, Edit, Search, Sort};
use yearbook_formats::time::Period;

use crate::http::error::HttpError;
use crate::http::search_form::SearchForm;
use crate::layout::wording;

/// One possible reason.
pub struct Hint {
    pub reason: String,
    /// The label and the link of a search that has results.
    pub instead: Option<(String, String)>,
}

/// For a search that has no results. It runs up to 2 more.
pub fn of(view: &View, form: &SearchForm, asked: &Search) -> Result<Vec<Hint>, HttpError> {
    if asked.period == Period::ALWAYS {
        return Ok(Vec::new());
    }
    let run = |period, is_as_of| {
        search::run(view, &Search { period, is_as_of, sort: Sort::Newest, offset: 0, limit: 1, ..asked.clone() })
    };
    let undated = SearchForm { q: form.q.clone(), change: form.change.clone(), ..SearchForm::default() };
    let at_any_date = run(Period::ALWAYS, false)?.total;
    let instead = (at_any_date > 0).then(|| {
        (format!("See {} from any date", wording::count(at_any_date, "result")), undated.link_to_query(&form.q))
    });
    let mut hints = Vec::new();
    if let Some(edit) = asked.edit {
        let (noun, verb) = if edit == Edit::Added { ("An addition", "has") } else { ("A removal", "lacks") };
        let reason = format!(
            "{noun} is dated by the first capture that {verb} the words, and not by the day on which the page was \
             edited. Search a period that includes the next crawl."
        );
        return Ok(vec![Hint { reason, instead }]);
    }
    if instead.is_some()
        && !asked.is_as_of
        && let Some(hit) = run(asked.period, true)?.results.first()
    {
        let reason = format!(
            "This period is after the last capture of the pages that match, on {}. A search of a period finds only what \
             the archive has seen.",
            hit.run.last_seen.date()
        );
        let on = if form.to.is_empty() { &form.from } else { &form.to };
        let link = SearchForm { on: on.clone(), ..undated }.link_to_query(&form.q);
        hints.push(Hint { reason, instead: Some((format!("Search the pages as last captured by {on}"), link)) });
    }
    hints.extend(
        instead.map(|instead| Hint { reason: "The words were there at other dates.".into(), instead: Some(instead) }),
    );
    Ok(hints)
}
