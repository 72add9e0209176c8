//! apt with a root of its own: the host's mirror, proxy and keyring, and none of its state.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use support::process::{self, LoggedTask};
use xshell::{Cmd, Shell, cmd};

use crate::cache::Cache;
use crate::files;
use crate::pin::debian::{LIBRARY_SUITE, SUITE};

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
const DEBIAN_RELEASES: &[&str] = &["bookworm", "trixie", "forky", "duke", "sid"];

/// The host's hooks would change the system, and its extra indexes only cost time.
const SETTINGS: &str = r#"#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Default-Release;
#clear Acquire::IndexTargets::deb::DEP-11;
#clear Acquire::IndexTargets::deb::DEP-11-icons-small;
#clear Acquire::IndexTargets::deb::DEP-11-icons;
Acquire::Languages "none";
Acquire::Retries "3";
APT::Install-Recommends "false";
APT::Sandbox::User "root";
Debug::NoLocking "true";
"#;

pub(super) struct Apt<'a> {
    sh: &'a Shell,
    root: PathBuf,
    /// What apt takes to be installed; `None` for what the host has.
    status: Option<PathBuf>,
    /// The repositories that apt reads; `None` for all of the host's.
    sources: Option<String>,
    task: &'a LoggedTask,
}

/// A Debian suite in the host's apt settings.
struct HostSuite {
    uri: String,
    name: String,
}

impl<'a> Apt<'a> {
    /// The suites that carry the pinned rustc. Nothing counts as installed, so dependency
    /// closures are whole.
    pub fn for_pin(sh: &'a Shell, cache: &Cache, task: &'a LoggedTask) -> Result<Apt<'a>> {
        let suites = host_suites(sh)?.context("the host's apt settings name no Debian mirror")?;
        let sources = [("deb", LIBRARY_SUITE), ("deb", SUITE), ("deb-src", SUITE)];
        let sources =
            sources.map(|(kind, suite)| source_line(kind, &suites[0].uri, suite)).concat();
        let root = cache.apt_for_pin();
        let status = root.join("status");
        files::write(&status, "")?;
        Apt { sh, root, status: Some(status), sources: Some(sources), task }.update()
    }

    /// The host's own release of Debian, or on another distribution all of its repositories.
    /// Closures hold only what the host lacks.
    pub fn for_host(sh: &'a Shell, cache: &Cache, task: &'a LoggedTask) -> Result<Apt<'a>> {
        let line = |suite: &HostSuite| source_line("deb", &suite.uri, &suite.name);
        let sources = host_suites(sh)?.map(|suites| suites.iter().map(line).collect());
        Apt { sh, root: cache.apt_for_host(), status: None, sources, task }.update()
    }

    fn update(self) -> Result<Apt<'a>> {
        for folder in ["lists/partial", "cache/archives/partial", "empty"] {
            fs::create_dir_all(self.root.join(folder))?;
        }
        if let Some(sources) = &self.sources {
            files::write(&self.root.join("sources.list"), sources)?;
        }
        files::write(&self.root.join("apt.conf"), SETTINGS)?;
        self.task.run(self.command("apt-get").args(["update", "--error-on=any"]))?;
        Ok(self)
    }

    pub fn serves(&self, package: &str, version: &str) -> Result<bool> {
        let command = self.command("apt-cache").args(["madison", package]);
        Ok(process::read(command)?.split('|').any(|field| field.trim() == version))
    }

    pub fn download_source(&self, package: &str, folder: &Path) -> Result<()> {
        let command = self.command("apt-get").args(["source", "--download-only", package]);
        self.task.run(process::in_dir(folder, command))
    }

    /// Downloads just these packages. apt verifies them against the signed index.
    pub fn download(&self, packages: &[impl AsRef<OsStr>], folder: &Path) -> Result<()> {
        self.task
            .run(process::in_dir(folder, self.command("apt-get").arg("download").args(packages)))
    }

    pub fn download_closure(&self, packages: &[&str], folder: &Path) -> Result<()> {
        fs::create_dir_all(folder.join("partial"))?;
        let command = self.command("apt-get").arg(option("Dir::Cache::archives", folder));
        self.task.run(
            command.args(["install", "--download-only", "--reinstall", "--yes"]).args(packages),
        )
    }

    /// Unpacks every package in `folder`, running none of their scripts.
    pub fn unpack(&self, folder: &Path, destination: &Path) -> Result<()> {
        for package in support::files::list_with_extension(folder, "deb")? {
            self.task.run(cmd!(self.sh, "dpkg-deb --extract {package} {destination}"))?;
        }
        Ok(())
    }

    fn command(&self, program: &str) -> Cmd<'a> {
        let sources =
            [("Dir::Etc::sourcelist", "sources.list"), ("Dir::Etc::sourceparts", "empty")];
        let paths = [
            ("Dir::Etc::preferences", "preferences"),
            ("Dir::Etc::preferencesparts", "empty"),
            ("Dir::State::lists", "lists"),
            ("Dir::State::extended_states", "extended_states"),
            ("Dir::Cache", "cache"),
            ("Dir::Log", "log"),
        ];
        let paths = sources.into_iter().filter(|_| self.sources.is_some()).chain(paths);
        let paths = paths.map(|(name, path)| option(name, &self.root.join(path)));
        let status = self.status.iter().map(|status| option("Dir::State::status", status));
        let settings = self.root.join("apt.conf");
        cmd!(self.sh, "{program} --config-file {settings} {paths...} {status...}")
    }
}

fn option(name: &str, path: &Path) -> String {
    format!("--option={name}={}", path.display())
}

fn source_line(kind: &str, uri: &str, suite: &str) -> String {
    format!("{kind} [signed-by={KEYRING}] {uri} {suite} main\n")
}

/// The host's release first, then its updates; `None` if the host is not Debian.
fn host_suites(sh: &Shell) -> Result<Option<Vec<HostSuite>>> {
    ensure!(which::which("apt-get").is_ok(), "this host has no apt");
    let format = "$(REPO_URI) $(RELEASE) $(COMPONENT)";
    let targets =
        process::read(cmd!(sh, "apt-get indextargets --no-release-info --format {format}"))?;
    Ok(debian_suites(&targets))
}

fn debian_suites(targets: &str) -> Option<Vec<HostSuite>> {
    let find = |name: &str| {
        let uri = targets.lines().find_map(|line| line.strip_suffix(&format!(" {name} main")))?;
        Some(HostSuite { uri: uri.to_owned(), name: name.to_owned() })
    };
    let release = DEBIAN_RELEASES.iter().find(|release| find(release).is_some())?;
    let suffixes = ["", "-updates", "-security"];
    Some(suffixes.iter().filter_map(|suffix| find(&format!("{release}{suffix}"))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picks_debians_suites_out_of_the_hosts() {
        let targets = "file:/vendor/ bookworm stable\nfile:/security/ bookworm-security main\n\
                       file:/sdk/ sdk-bookworm main\nfile:/mirror/ bookworm main\n";
        let uris: Vec<_> = debian_suites(targets).unwrap().into_iter().map(|s| s.uri).collect();
        assert_eq!(uris, ["file:/mirror/", "file:/security/"]);
        assert!(debian_suites("file:/ubuntu/ noble main").is_none());
    }
}
