//! `yearbook export --format site`

use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, bail};
use yearbook_archive::access::rules::UrlPattern;
use yearbook_archive::access::view::Reader;
use yearbook_archive::transfer::site::{Loss, Site, write_copy};
use yearbook_formats::quantity::{count, size};
use yearbook_formats::time::Period;

use super::{Export, Shared};
use crate::cli::console::{Console, Progress};
use crate::cli::exit::Exit;
use crate::error::usage;
use crate::service::appliance::Appliance;

/// Of each kind of loss.
const MAX_NAMED: usize = 5;

/// Fails unless there is nothing at a path, or only an empty folder.
pub fn check_is_free(path: &Path) -> anyhow::Result<()> {
    match path.symlink_metadata().is_err()
        || (!path.is_symlink() && path.read_dir().is_ok_and(|mut own| own.next().is_none()))
    {
        true => Ok(()),
        false => Err(usage(format!("{} exists, and is not an empty folder; name a new one", path.display()))),
    }
}

/// The folder gets its name, or its entries if it exists, only when all is unpacked.
pub fn unpack(zip: &File, parent: &Path, folder: &Path) -> anyhow::Result<()> {
    let is_there = folder.is_dir();
    let unpack = || {
        let draft = tempfile::Builder::new()
            .prefix(".yearbook-")
            .permissions(Permissions::from_mode(0o777))
            .tempdir_in(if is_there { folder } else { parent })?;
        zip::ZipArchive::new(std::io::BufReader::new(zip))?.extract(draft.path())?;
        if !is_there {
            return anyhow::Ok(std::fs::rename(draft.path(), folder)?);
        }
        for entry in draft.path().read_dir()? {
            entry.and_then(|own| std::fs::rename(own.path(), folder.join(own.file_name())))?;
        }
        Ok(())
    };
    unpack().with_context(|| folder.display().to_string())
}

impl Export {
    pub(super) fn site_and_date(&self) -> anyhow::Result<(UrlPattern, Option<Period>)> {
        if self.from.is_some() || self.to.is_some() {
            return Err(usage("a site is exported as it stood on one date; give that with --at"));
        }
        let typed = self.query.join(" ");
        let urls = typed.trim().trim_start_matches("host:").parse().ok().filter(|_| !typed.trim().contains(' '));
        let urls = urls.ok_or_else(|| {
            usage("name the site, such as old.example.edu, 'www.example.edu/physics/*' or '*.example.edu'")
        })?;
        Ok((urls, self.at.as_deref().map(Period::named).transpose().map_err(usage)?))
    }

    pub(super) fn site(&self, appliance: &Appliance, console: &mut dyn Console) -> anyhow::Result<Exit> {
        let ((urls, date), reader) =
            (self.site_and_date()?, if self.include_private { Reader::Staff } else { Reader::Public });
        let site = Site::new(appliance.archive.view(reader)?, urls, date).map_err(usage)?;
        let (console, mut done) = (std::cell::RefCell::new(console), 0);
        let review = write_copy(&site, &appliance.view()?, Shared(&console), &mut |url| {
            done += 1;
            let progress = || Progress { done: 0, total: 0, summary: format!("{done} exported"), activity: url.into() };
            if done % 100 == 0 { console.borrow_mut().progress(&progress()) } else { Ok(()) }
        });
        let (review, console) = (review.map_err(|error| self.named(error))?, console.into_inner());
        for (loss, urls) in &review.losses {
            console.note(&format!("left out: {} {}, such as:", count(urls.len() as u64, "URL"), loss.phrase()));
            urls.iter().take(MAX_NAMED).for_each(|(url, _)| console.note(&format!("  {url}")));
        }
        if review.losses.contains_key(&Loss::NotPublic) {
            console.note("to publish a host, run: yearbook release HOST --reason TEXT; to include it here only, add --include-private");
        }
        if review.pages + review.files == 0 {
            let is_private = review.losses.contains_key(&Loss::NotPublic);
            let why = if is_private { "the public may see nothing" } else { "by that date there is no capture" };
            bail!("nothing was exported, since {why} of {}", site.urls);
        }
        console.output_is_whole();
        if !review.renamed.is_empty() {
            let addresses = count(review.renamed.len() as u64, "old link");
            console
                .note(&format!("have the web server answer with /404.html, which leads on from {addresses}, such as:"));
            review.renamed.iter().take(MAX_NAMED).for_each(|url| console.note(&format!("  {url}")));
        }
        if !review.forms.is_empty() {
            console.note(&format!("{} will not work without the server", count(review.forms.len() as u64, "form")));
        }
        console.note(&format!(
            "{} and {} exported ({})",
            count(review.pages, "page"),
            count(review.files, "other file"),
            size(review.bytes)
        ));
        Ok(if review.losses.contains_key(&Loss::Unreadable) { Exit::Failed } else { Exit::Done })
    }
}
