//! `/collections/NAME/department`: who curates and reads one collection, and who is told about its crawls.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::str::FromStr;

use askama::Template;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::access::rules::Department;
use yearbook_archive::access::secrets::derived;

use super::not_found;
use super::notice::Notice;
use crate::context::curator::CuratorContext;
use crate::crawl_control::{ControlError, ControlResult};
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;

const MESSAGES: [(&str, &str); 1] = [("save", "The department is saved, and applies at once.")];

#[derive(Template)]
#[template(path = "admin/department.html")]
struct DepartmentPage<'a> {
    curator: &'a CuratorContext,
    notice: Notice,
    name: &'a str,
    department: Department,
    overlaps: Vec<String>,
}

/// The form.
pub async fn form(curator: CuratorContext, Path(name): Path<String>) -> Result<Response, HttpError> {
    curator.work(move |curator| show(curator, &name, Notice::from_query(curator, &MESSAGES))).await
}

/// Saves the form.
pub async fn save(curator: CuratorContext, Path(name): Path<String>) -> Result<Response, HttpError> {
    let work = move |curator: &CuratorContext| {
        let (old, _) = curator.crawl_control().department(&name)?.ok_or_else(|| not_found("collection"))?;
        let set = |new| curator.crawl_control().set_department(&name, &old, new, curator.caller.name());
        match entered(curator, &old).and_then(set) {
            Ok(()) => Ok(Redirect::to(&(path(&name) + "?done=save")).into_response()),
            Err(error) => show(curator, &name, Notice::failed(error)),
        }
    };
    curator.work(work).await
}

fn entered(curator: &CuratorContext, old: &Department) -> ControlResult<Department> {
    fn list<T: Ord + FromStr<Err: Display>>(text: String) -> ControlResult<BTreeSet<T>> {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        lines.map(|line| line.parse().map_err(ControlError::input)).collect()
    }
    if curator.field("revision") != revision(old) {
        let problem = "the department has been changed elsewhere meanwhile. Open it again, and repeat your changes";
        return Err(ControlError::input(problem));
    }
    let mut new = Department {
        readers: list(curator.field("readers"))?,
        alerts: list(curator.field("alerts"))?,
        is_restricted: curator.field("access") != "open",
        ..old.clone()
    };
    if curator.caller.is_curator {
        (new.curators, new.sites) = (list(curator.field("curators"))?, list(curator.field("sites"))?);
    }
    Ok(new)
}

fn revision(department: &Department) -> String {
    derived("department", &department.to_string())
}

fn path(name: &str) -> String {
    links::under("/collections", name) + "/department"
}

fn show(curator: &CuratorContext, name: &str, notice: Notice) -> Result<Response, HttpError> {
    let (department, overlaps) = curator.crawl_control().department(name)?.ok_or_else(|| not_found("collection"))?;
    page(
        notice.status(),
        format!("Department of {name}"),
        &DepartmentPage { curator, notice, name, department, overlaps },
    )
}

impl DepartmentPage<'_> {
    /// What was entered, if that was refused, and otherwise what is saved.
    fn value(&self, field: &str) -> String {
        fn lines(list: &BTreeSet<impl Display>) -> String {
            list.iter().map(|item| format!("{item}\n")).collect()
        }
        let Department { curators, readers, is_restricted, alerts, sites } = &self.department;
        match field {
            _ if self.notice.error.is_some() && self.curator.fields.all(field).next().is_some() => {
                self.curator.field(field)
            }
            "curators" => lines(curators),
            "readers" => lines(readers),
            "alerts" => lines(alerts),
            "sites" => lines(sites),
            "access" => if *is_restricted { "restricted" } else { "open" }.into(),
            _ => revision(&self.department),
        }
    }
}
