//! `/collections/NAME/descriptions`: the form that describes a collection or one of its seeds.

use askama::Template;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use yearbook_archive::transfer::export::descriptions::{DescribedSeed, Description};

use super::not_found;
use super::notice::Notice;
use crate::context::curator::CuratorContext;
use crate::crawl_control::CollectionCommand;
use crate::http::error::HttpError;
use crate::http::links;
use crate::http::page::page;
use crate::http::paging::Paging;
use crate::http::query::parameter;

const SEEDS_PER_PAGE: usize = 100;
const MESSAGES: [(&str, &str); 1] = [("describe", "The description is saved.")];

#[derive(Template)]
#[template(path = "admin/descriptions.html")]
struct DescriptionsPage<'a> {
    curator: &'a CuratorContext,
    notice: Notice,
    name: &'a str,
    /// Empty if the form is about the collection.
    seed: String,
    about: Description,
    seeds: Vec<DescribedSeed>,
    paging: Paging,
}

/// The form for the seed in the parameter `seed`, or else for the collection, and the list of its seeds.
pub async fn form(curator: CuratorContext, Path(name): Path<String>) -> Result<Response, HttpError> {
    curator.work(move |curator| show(curator, &name, Notice::from_query(curator, &MESSAGES))).await
}

/// Saves the form.
pub async fn save(curator: CuratorContext, Path(name): Path<String>) -> Result<Response, HttpError> {
    let work = move |curator: &CuratorContext| {
        let (seed, fields) = (parameter(&curator.uri, "seed"), entered(curator));
        let next = links::with_query(&path(&name), &[("seed", &seed), ("done", &"describe")]);
        match curator
            .order(&name, CollectionCommand::Describe { seed: Some(seed).filter(|own| !own.is_empty()), fields })
        {
            Ok(_) => Ok(Redirect::to(&next).into_response()),
            Err(error) => show(curator, &name, Notice::failed(error)),
        }
    };
    curator.work(work).await
}

fn entered(curator: &CuratorContext) -> Vec<(&'static str, String)> {
    Description::default().fields().map(|(name, _)| (name, curator.field(name))).into()
}

fn path(name: &str) -> String {
    links::under("/collections", name) + "/descriptions"
}

fn show(curator: &CuratorContext, name: &str, notice: Notice) -> Result<Response, HttpError> {
    let collection = curator.crawl_control().descriptions()?.into_iter().find(|own| own.name == name);
    let collection = collection.filter(|_| curator.caller.is_curator || curator.caller.curated.contains(name));
    let (collection, seed) = (collection.ok_or_else(|| not_found("collection"))?, parameter(&curator.uri, "seed"));
    let mut about = match collection.seeds.iter().find(|own| own.addresses[0].as_str() == seed) {
        Some(own) => own.about.clone(),
        None if seed.is_empty() => collection.about,
        None => return Err(not_found("seed")),
    };
    if notice.error.is_some() {
        entered(curator).iter().for_each(|(field, text)| about.set(field, text));
    }
    let mut paging = Paging::new(&curator.uri, SEEDS_PER_PAGE, path(name));
    let shown = DescriptionsPage { curator, notice, name, seed, about, seeds: paging.cut(collection.seeds), paging };
    page(shown.notice.status(), format!("Descriptions of {name}"), &shown)
}
