//! A real OpenSearch cluster of two nodes on loopback. The `opensearch` of conda-forge's package must be on PATH.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::client::request;
use super::program::Running;
use super::waited;

/// With this set to a cluster's address, every archive of the tests uses that cluster.
pub const VARIABLE: &str = "YEARBOOK_TESTS_OPENSEARCH";
/// OpenSearch refuses to run as root.
const NOBODY: u32 = 65534;

pub struct OpenSearch {
    pub urls: [String; 2],
    /// Only the first can manage the cluster, so it outlives the second.
    pub nodes: Vec<Running>,
    folder: TempDir,
}

impl OpenSearch {
    pub fn start() -> Self {
        let on_path =
            std::env::split_paths(&std::env::var_os("PATH").unwrap()).find(|bin| bin.join("opensearch").exists());
        let prefix = on_path.expect("opensearch is on PATH").parent().unwrap().to_path_buf();
        let ports =
            [(); 4].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|held| held.local_addr().unwrap().port());
        let folder = tempfile::tempdir().unwrap();
        let nodes = (0..2).map(|number| node(&prefix, folder.path(), number, ports)).collect();
        let cluster = Self { urls: [0, 1].map(|number| format!("http://127.0.0.1:{}", ports[number])), nodes, folder };
        cluster.until("both nodes have joined", || {
            ports[..2].iter().all(|port| TcpStream::connect(("127.0.0.1", *port)).is_ok())
                && cluster.ask("GET", "/_cluster/health")["number_of_nodes"] == 2
        });
        cluster
    }

    pub fn ask(&self, method: &str, path: &str) -> Value {
        serde_json::from_slice(&request(method, &format!("{}{path}", self.urls[0]), &[], "").body).unwrap_or_default()
    }

    /// With more patience than other things need.
    #[track_caller]
    pub fn until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let mut gently = || holds() || (std::thread::sleep(std::time::Duration::from_millis(300)), false).1;
        assert!((0..6).any(|_| waited(&mut gently)), "waited in vain until {what}: {}", self.nodes[0].said());
    }

    /// Whether any file of either node has some bytes.
    pub fn has_on_disk(&self, text: &str) -> bool {
        let has = |path: &PathBuf| {
            fs::read(path).is_ok_and(|bytes| bytes.windows(text.len()).any(|part| part == text.as_bytes()))
        };
        tree(self.folder.path()).iter().any(has)
    }
}

fn tree(root: &Path) -> Vec<PathBuf> {
    let below = fs::read_dir(root).into_iter().flatten().flatten().flat_map(|entry| tree(&entry.path()));
    below.chain([root.into()]).collect()
}

fn node(prefix: &Path, root: &Path, number: usize, ports: [u16; 4]) -> Running {
    let (home, folder) = (prefix.join("libexec/opensearch"), root.join(number.to_string()));
    ["plugins", "extensions"].iter().for_each(|name| fs::create_dir_all(home.join(name)).unwrap());
    fs::create_dir_all(folder.join("config")).unwrap();
    for name in ["log4j2.properties", "jvm.options"] {
        let text = fs::read_to_string(home.join("config").join(name)).unwrap();
        fs::write(folder.join("config").join(name), text.replace("logs/", &format!("{}/", folder.display()))).unwrap();
    }
    let settings = format!(
        "node.name: node-{number}\nnode.roles: [{}]\nnetwork.host: 127.0.0.1\nhttp.port: {}\ntransport.port: {}\n\
         discovery.seed_hosts: ['127.0.0.1:{}']\ncluster.initial_cluster_manager_nodes: [node-0]\n\
         path.data: {4}/data\npath.logs: {4}/logs\ncluster.routing.allocation.disk.threshold_enabled: false\n",
        ["cluster_manager, data", "data"][number],
        ports[number],
        ports[2 + number],
        ports[2],
        folder.display(),
    );
    fs::write(folder.join("config/opensearch.yml"), settings).unwrap();
    let mut command = Command::new(home.join("bin/opensearch"));
    command.env_clear().env("PATH", "/usr/bin:/bin").env("OPENSEARCH_JAVA_HOME", prefix.join("lib/jvm"));
    command.env("OPENSEARCH_PATH_CONF", folder.join("config")).env("OPENSEARCH_TMPDIR", &folder).current_dir(&folder);
    command.env("OPENSEARCH_JAVA_OPTS", "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1");
    if rustix::process::geteuid().is_root() {
        tree(root).iter().for_each(|path| drop(chown(path, Some(NOBODY), Some(NOBODY))));
        command.uid(NOBODY).gid(NOBODY);
    }
    Running::start(command)
}

/// What the settings of an archive in this folder gain.
pub fn section(folder: &Path) -> String {
    let name = folder.file_name().unwrap().to_str().unwrap().to_lowercase().replace('.', "");
    std::env::var(VARIABLE)
        .map_or(String::new(), |url| format!("[search]\nopensearch = '{url}'\nindex = '{name}'\nshards = 2\n"))
}

/// Asserts that a search was not quietly answered by the shards when the tests are run on a cluster.
#[track_caller]
pub fn check_engine(found: &Value) {
    assert!(std::env::var(VARIABLE).is_err() || found["engine"] == "opensearch", "{found}");
}
