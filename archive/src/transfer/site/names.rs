//! The name of each file of a copy. It is the URL's own path wherever a plain web server would serve that rightly.
//!
//! No name can lead out of the folder, be run by a web server, or be taken for another on a file system that ignores
//! case and the composition of accents.

use std::collections::HashMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use unicode_normalization::UnicodeNormalization;
use url::Url;
use yearbook_formats::digest::sha256_hex;
use yearbook_formats::media::{FileType, Purpose, extension_for};

use super::rewrite::Syntax;
use crate::store::capture::Capture;

pub const INDEX: &str = "index.html";
/// File systems take 255 bytes, and a name may get a hash and an extension.
const MAX_NAME_BYTES: usize = 200;
/// macOS takes 1,024 bytes, with the folder that the copy is in.
const MAX_PATH_BYTES: usize = 700;
/// Extensions that a usual web server runs or obeys, wherever they stand in a name. One that ends in `*` is a prefix.
const ACTIVE: &str = "php* pht* phar asp* ashx asmx jsp* cfm cfc shtm* stm var config";
const WINDOWS_DEVICES: &str = "con prn aux nul com1 com2 com3 com4 lpt1 lpt2 lpt3";

/// Gives out paths, each once.
#[derive(Default)]
pub struct Names {
    /// By its folded form, each path that is given, with whether it is a folder.
    given: HashMap<String, (String, bool)>,
}

fn folded(path: &str) -> String {
    path.nfc().collect::<String>().to_lowercase()
}

fn hash(text: &str) -> String {
    sha256_hex(text)[..8].into()
}

/// One segment of a URL's path as a name. Whatever must change also gets a hash, so that names stay apart.
fn name_of(segment: &str) -> String {
    let decoded = percent_decode_str(segment).decode_utf8_lossy();
    let is_unsafe = |own: char| own.is_control() || "/\\<>:\"|?*\u{fffd}".contains(own);
    let name = decoded.replace(is_unsafe, "_");
    let name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].trim_start_matches('.').trim_end_matches(['.', ' ']);
    let is_a_device =
        WINDOWS_DEVICES.split(' ').any(|own| name.split('.').next().is_some_and(|stem| stem.eq_ignore_ascii_case(own)));
    if name == decoded && !name.is_empty() && !is_a_device {
        name.into()
    } else {
        format!("{}-{name}", hash(segment)).trim_end_matches('-').into()
    }
}

fn is_active(name: &str) -> bool {
    let is_it = |extension: &str| {
        ACTIVE
            .split(' ')
            .any(|own| own.strip_suffix('*').map_or(own == extension, |start| extension.starts_with(start)))
    };
    name.to_lowercase().split('.').skip(1).any(is_it)
}

/// The extension that a file needs in order to be served as what it is. `None` if its name will do.
fn needed_extension(name: &str, capture: &Capture) -> Option<&'static str> {
    let own = name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default();
    let runs_scripts = ["html", "htm", "xhtml", "xht", "svg", "svgz"].contains(&&*own);
    let (usual, fits) = match Syntax::of(capture) {
        Some(Syntax::Html) => ("html", ["html", "htm"].contains(&&*own)),
        Some(Syntax::Svg) => ("svg", own == "svg"),
        Some(Syntax::Css) => ("css", own == "css"),
        Some(Syntax::Script) => ("js", own == "js"),
        Some(Syntax::Xslt) | None => {
            let is_a_program = Purpose::of_extension(&own).is_some_and(Purpose::is_server_program);
            let is_another_kind = capture.file_type() != FileType::Text
                && capture.file_type() != FileType::named(&own).unwrap_or_default();
            let usual = extension_for(&capture.media_type);
            (
                usual.unwrap_or("bin"),
                !runs_scripts && (usual.is_none() || !(own.is_empty() || is_a_program || is_another_kind)),
            )
        }
    };
    (!fits || is_active(name)).then_some(usual)
}

/// The folders of a URL's path, and its last segment unless that is empty.
fn segments(url: &Url) -> (Vec<String>, Option<String>) {
    let (folders, last) = url.path().rsplit_once('/').unwrap_or_default();
    let mut names = Vec::from_iter(folders.split('/').skip(1).map(name_of));
    if names.iter().map(|name| name.len() + 1).sum::<usize>() > MAX_PATH_BYTES - MAX_NAME_BYTES {
        names = vec![format!("long-{}", hash(folders))];
    }
    (names, (!last.is_empty()).then(|| name_of(last)))
}

impl Names {
    /// `None` if the name is given already. A folder can be asked for again.
    fn take(&mut self, path: String, is_a_folder: bool) -> Option<String> {
        let mut is_new = false;
        let (given, is_such) = self.given.entry(folded(&path)).or_insert_with(|| {
            is_new = true;
            (path.clone(), is_a_folder)
        });
        (is_new || (is_a_folder && *is_such && *given == path)).then_some(path)
    }

    /// Ends with a slash, unless it is the top.
    pub fn folder(&mut self, within: &str, names: &[String]) -> String {
        names.iter().fold(within.into(), |parent, name| {
            let mut spellings = (0..).map(|round| {
                if round == 0 { name.clone() } else { format!("{name}-{}", hash(&format!("{name}{round}"))) }
            });
            spellings.find_map(|name| self.take(format!("{parent}{name}"), true)).unwrap_or_default() + "/"
        })
    }

    /// Whether a plain web server finds a file for a URL at the top of the copy.
    pub fn is_served(&self, url: &Url) -> bool {
        let path = percent_decode_str(&url.path()[1..]).decode_utf8_lossy();
        let is_a_file =
            |path: &str| self.given.get(&folded(path)).is_some_and(|(own, is_a_folder)| own == path && !is_a_folder);
        is_a_file(&path) || is_a_file(format!("{}/{INDEX}", path.trim_end_matches('/')).trim_start_matches('/'))
    }

    /// The folder of a host, within another.
    pub fn host(&mut self, within: &str, url: &Url) -> String {
        self.folder(within, &[name_of(&url.authority().trim_start_matches("www.").replace(':', "_"))])
    }

    /// `None` if the name is taken.
    pub fn exactly(&mut self, path: String) -> Option<String> {
        self.take(path, false)
    }

    /// A name that is like `name` and is free, with this extension. `unique` is what tells it from others.
    pub fn like(&mut self, folder: &str, name: &str, extension: &str, unique: &str) -> String {
        let stem = name.strip_suffix(&format!(".{extension}")).unwrap_or(name);
        let stem = stem.replace(|own: char| !own.is_alphanumeric() && !"-_".contains(own), "-");
        let stem = &stem[..stem.floor_char_boundary(MAX_NAME_BYTES)];
        let mut names = (0..).map(|round| format!("{folder}{stem}-{}.{extension}", hash(&format!("{unique}{round}"))));
        names.find_map(|name| self.exactly(name)).unwrap_or_default()
    }

    /// The page that a plain web server gives for a URL, whatever its query. `None` if that name is taken.
    pub fn page_at(&mut self, root: &str, url: &Url) -> Option<String> {
        let (folder, name) = self.place_of_a_page(root, url);
        self.exactly(folder + &name)
    }

    /// A server sends `/page.php` on to the folder `/page.php/`, and gives its index.
    fn place_of_a_page(&mut self, root: &str, url: &Url) -> (String, String) {
        let (mut folders, last) = segments(url);
        let is_static =
            |name: &String| [".html", ".htm"].iter().any(|end| name.to_lowercase().ends_with(end)) && !is_active(name);
        folders.extend(last.clone().filter(|name| !is_static(name)));
        (self.folder(root, &folders), last.filter(is_static).unwrap_or(INDEX.into()))
    }

    /// The path for a capture of `url`, under the root of its host.
    pub fn file(&mut self, root: &str, url: &Url, capture: &Capture) -> String {
        let (syntax, query) = (Syntax::of(capture), url.query().map(|own| percent_decode_str(own).decode_utf8_lossy()));
        if syntax == Some(Syntax::Html) {
            let (folder, name) = self.place_of_a_page(root, url);
            let own = query.is_none().then(|| self.exactly(format!("{folder}{name}"))).flatten();
            return own.unwrap_or_else(|| self.like(&folder, query.as_deref().unwrap_or(&name), "html", url.as_str()));
        }
        let (folders, last) = segments(url);
        let (folder, name) = (self.folder(root, &folders), last.unwrap_or("index".into()));
        let needed = needed_extension(&name, capture);
        // Scripts and style sheets find each other by name, and their queries are only versions.
        let keeps_its_name = needed.is_none() && (query.is_none() || syntax.is_some());
        let own = keeps_its_name.then(|| self.exactly(format!("{folder}{name}"))).flatten();
        let extension =
            needed.or(name.rsplit_once('.').map(|(_, own)| own).filter(|own| own.len() < 20)).unwrap_or("bin");
        own.unwrap_or_else(|| self.like(&folder, &name, extension, url.as_str()))
    }
}

/// A path as it stands in a link. A folder's index is named by its folder, as the site did.
pub fn link_to(path: &str) -> String {
    const KEPT: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~').remove(b'@');
    let folder = path.strip_suffix(INDEX).filter(|folder| folder.is_empty() || folder.ends_with('/'));
    utf8_percent_encode(folder.unwrap_or(path), KEPT).to_string()
}

/// What leads from a file up to the top of the copy.
pub fn top_from(path: &str) -> String {
    match path.matches('/').count() {
        0 => "./".into(),
        depth => "../".repeat(depth),
    }
}
