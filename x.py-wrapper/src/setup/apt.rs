//! apt with a root of its own: the host's mirror, proxy and keyring, and none of its state.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::cache::Cache;
use crate::pin::debian::{LIBRARY_SUITE, SUITE};
use crate::process::Step;
use crate::{files, process};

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
    root: PathBuf,
    /// What apt takes to be installed; `None` for what the host has.
    status: Option<PathBuf>,
    step: &'a Step,
}

/// A Debian suite in the host's apt settings.
struct HostSuite {
    uri: String,
    name: String,
}

impl<'a> Apt<'a> {
    /// The suites that carry the pinned rustc. Nothing counts as installed, so dependency
    /// closures are whole.
    pub fn for_pin(cache: &Cache, step: &'a Step) -> Result<Apt<'a>> {
        let mirror = &host_suites()?[0].uri;
        let sources = [("deb", LIBRARY_SUITE), ("deb", SUITE), ("deb-src", SUITE)];
        let root = cache.path("apt/pin");
        let status = root.join("status");
        files::write(&status, "")?;
        let apt = Apt { root, status: Some(status), step };
        apt.update(sources.iter().map(|(kind, suite)| source_line(kind, mirror, suite)).collect())
    }

    /// The host's own release. Closures hold only what the host lacks.
    pub fn for_host(cache: &Cache, step: &'a Step) -> Result<Apt<'a>> {
        let apt = Apt { root: cache.path("apt/host"), status: None, step };
        apt.update(host_suites()?.iter().map(|s| source_line("deb", &s.uri, &s.name)).collect())
    }

    fn update(self, sources: String) -> Result<Apt<'a>> {
        for folder in ["lists/partial", "cache/archives/partial", "empty"] {
            files::create_dir(&self.root.join(folder))?;
        }
        files::write(&self.root.join("sources.list"), sources)?;
        files::write(&self.root.join("apt.conf"), SETTINGS)?;
        let mut command = self.command("apt-get");
        command.args(["update", "--error-on=any"]);
        self.step.run(command)?;
        Ok(self)
    }

    pub fn serves(&self, package: &str, version: &str) -> Result<bool> {
        let mut command = self.command("apt-cache");
        command.args(["madison", package]);
        Ok(process::read(command)?.split('|').any(|field| field.trim() == version))
    }

    pub fn download_source(&self, package: &str, folder: &Path) -> Result<()> {
        let mut command = self.command("apt-get");
        command.current_dir(folder).args(["source", "--download-only", package]);
        self.step.run(command)
    }

    /// Downloads just these packages. apt verifies them against the signed index.
    pub fn download(&self, packages: &[String], folder: &Path) -> Result<()> {
        let mut command = self.command("apt-get");
        command.current_dir(folder).arg("download").args(packages);
        self.step.run(command)
    }

    pub fn download_closure(&self, packages: &[&str], folder: &Path) -> Result<()> {
        files::create_dir(&folder.join("partial"))?;
        let mut command = self.command("apt-get");
        command.arg(option("Dir::Cache::archives", folder));
        command.args(["install", "--download-only", "--reinstall", "--yes"]).args(packages);
        self.step.run(command)
    }

    /// Unpacks every package in `folder`, running none of their scripts.
    pub fn unpack(&self, folder: &Path, destination: &Path) -> Result<()> {
        let sh = Shell::new()?;
        for item in fs::read_dir(folder)? {
            let package = item?.path();
            if package.extension().is_some_and(|extension| extension == "deb") {
                self.step.run(cmd!(sh, "dpkg-deb --extract {package} {destination}"))?;
            }
        }
        Ok(())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.arg("--config-file").arg(self.root.join("apt.conf"));
        for (name, path) in [
            ("Dir::Etc::sourcelist", "sources.list"),
            ("Dir::Etc::sourceparts", "empty"),
            ("Dir::Etc::preferences", "preferences"),
            ("Dir::Etc::preferencesparts", "empty"),
            ("Dir::State::lists", "lists"),
            ("Dir::State::extended_states", "extended_states"),
            ("Dir::Cache", "cache"),
            ("Dir::Log", "log"),
        ] {
            command.arg(option(name, &self.root.join(path)));
        }
        command.args(self.status.iter().map(|status| option("Dir::State::status", status)));
        command
    }
}

fn option(name: &str, path: &Path) -> String {
    format!("--option={name}={}", path.display())
}

fn source_line(kind: &str, uri: &str, suite: &str) -> String {
    format!("{kind} [signed-by={KEYRING}] {uri} {suite} main\n")
}

/// The host's release first, then its updates.
fn host_suites() -> Result<Vec<HostSuite>> {
    ensure!(process::find_program("apt-get").is_some(), "this host has no apt");
    let sh = Shell::new()?;
    let format = "$(REPO_URI) $(RELEASE) $(COMPONENT)";
    let targets =
        process::read(cmd!(sh, "apt-get indextargets --no-release-info --format {format}"))?;
    debian_suites(&targets).context("the host's apt settings name no Debian mirror")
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
