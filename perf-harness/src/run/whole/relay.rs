//! The relay: this program standing in for rustc and for the linker, to note what each call costs.
//!
//! ```text
//! cargo ─> relay as rustc ─> rustc ─> relay as the linker ─> the linker
//! ```
//!
//! A relay runs the real program with the same streams and jobserver, so cargo still pipelines.
//! Under cachegrind each level counts its own processes, and leaves those from the next relay on.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use support::{files, process};

use super::compiled::CompiledCrate;
use crate::counter::cachegrind;

/// The relay's folder, which is set for all that cargo starts.
const FOLDER_VARIABLE: &str = "EVERGREEN_RELAY";
/// The folder of the call of rustc that a process descends from.
const CALL_VARIABLE: &str = "EVERGREEN_RELAY_CALL";
const LINKER_VARIABLE: &str = "EVERGREEN_RELAY_LINKER";
const FOLDER_NAME: &str = "evergreen-relay";
const DEFAULT_LINKER: &str = "cc";

/// A folder with the relay's names, its settings, and a folder for each call.
pub(super) struct Relay {
    dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Settings {
    pub rustc: PathBuf,
    /// Added for the crates that cargo compiles incrementally, which are those in local folders.
    pub flags: Vec<String>,
    pub counts: bool,
}

/// What one program cost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Cost {
    /// In nanoseconds since 1970.
    pub during: Range<u64>,
    /// With all that it started.
    pub cpu_ns: u64,
    /// With all that it started, up to the next relay.
    pub count: u64,
}

/// One call of rustc by cargo.
#[derive(Serialize, Deserialize)]
pub(super) struct Call {
    pub compiled: CompiledCrate,
    pub cost: Cost,
    pub links: Vec<Cost>,
}

/// Does the relay's work if that is why this process was started. Call it first in `main`.
pub fn act_as_relay() -> Option<Result<ExitCode>> {
    let relay = Relay { dir: env::var_os(FOLDER_VARIABLE)?.into() };
    Some(relay.act().map(|status| {
        ExitCode::from(status.code().or(status.signal().map(|it| 128 + it)).unwrap_or(1) as u8)
    }))
}

impl Relay {
    pub fn install(parent: &Path) -> Result<Relay> {
        let relay = Relay { dir: parent.join(FOLDER_NAME) };
        files::empty_dir(&relay.dir)?;
        link_to_this_program(&relay.dir.join("rustc"))?;
        Ok(relay)
    }

    /// Forgets earlier calls, and returns a command for a cargo that calls rustc through the relay.
    pub fn cargo_command(&self, cargo: &Path, settings: &Settings) -> Result<Command> {
        files::empty_dir(&self.calls_dir())?;
        files::empty_dir(&self.cargo_dir())?;
        fs_err::write(self.dir.join("settings"), serde_json::to_vec(settings)?)?;
        Ok(settings.command(cargo.as_ref(), &self.cargo_dir()))
    }

    /// The variables that such a cargo needs.
    pub fn variables(&self) -> [(&'static str, PathBuf); 2] {
        [("RUSTC", self.dir.join("rustc")), (FOLDER_VARIABLE, self.dir.clone())]
    }

    /// The count of cargo itself, with the build scripts that it ran.
    pub fn cargo_count(&self) -> Result<u64> {
        cachegrind::take_total_in(&self.cargo_dir())
    }

    pub fn calls(&self) -> Result<Vec<Call>> {
        files::list(&self.calls_dir())?.iter().map(|dir| read(&dir.join("call"))).collect()
    }

    fn calls_dir(&self) -> PathBuf {
        self.dir.join("calls")
    }

    fn cargo_dir(&self) -> PathBuf {
        self.dir.join("cargo")
    }

    fn act(&self) -> Result<ExitStatus> {
        let settings: Settings = read(&self.dir.join("settings"))?;
        let mut args = env::args_os();
        let name = PathBuf::from(args.next().unwrap_or_default());
        let args = Vec::from_iter(args);
        let linker = env::var_os(LINKER_VARIABLE).map(PathBuf::from);
        match (env::var_os(CALL_VARIABLE), linker) {
            (Some(call), Some(linker)) if linker.file_name() == name.file_name() => {
                self.link(&settings, &linker, &args, call.as_ref())
            }
            (None, _) if env::var_os("CARGO_CRATE_NAME").is_some() => self.compile(&settings, args),
            // cargo, a build script or a macro is asking the compiler something.
            _ => Err(Command::new(&settings.rustc).args(args).exec()).context("cannot run rustc"),
        }
    }

    fn compile(&self, settings: &Settings, mut args: Vec<OsString>) -> Result<ExitStatus> {
        let compiled = CompiledCrate::of_call(&args)?;
        let dir = tempfile::tempdir_in(self.calls_dir())?.keep();
        fs_err::create_dir(dir.join("links"))?;
        let mut command = settings.command(settings.rustc.as_ref(), &dir);
        self.stand_in_for_linker(&mut args, &mut command)?;
        command.args(args).env(CALL_VARIABLE, &dir);
        if compiled.is_incremental {
            let is_unstable = settings.flags.iter().any(|flag| flag.starts_with("-Z"));
            command.args(&settings.flags).envs(is_unstable.then_some(("RUSTC_BOOTSTRAP", "1")));
        }
        let (status, cost) = settings.run(command, &dir)?;
        let links = files::list(&dir.join("links"))?;
        let links = links.iter().map(|dir| read(&dir.join("cost"))).collect::<Result<_>>()?;
        fs_err::write(dir.join("call"), serde_json::to_vec(&Call { compiled, cost, links })?)?;
        Ok(status)
    }

    /// rustc chooses how to link by whether `-Clinker` is given, and by the name of its file. So
    /// the stand-in has that name, and is found through `PATH` unless the flag holds a path.
    fn stand_in_for_linker(&self, args: &mut [OsString], rustc: &mut Command) -> Result<()> {
        let flag = args.iter().enumerate().rev().find_map(|(index, argument)| {
            let argument = argument.to_str()?;
            let prefixes = ["linker=", "-Clinker=", "--codegen=linker="];
            prefixes.iter().find_map(|it| Some((index, *it, argument.strip_prefix(it)?.to_owned())))
        });
        let linker = PathBuf::from(flag.as_ref().map_or(DEFAULT_LINKER, |flag| &flag.2));
        let (dir, name) = (self.linker_dir(&linker), linker.file_name().unwrap_or_default());
        link_to_this_program(&dir.join(name))?;
        match flag.filter(|_| linker != name) {
            Some((index, prefix, _)) => {
                args[index] = OsString::from_iter([prefix.as_ref(), dir.join(name).as_os_str()]);
            }
            None => {
                rustc.env("PATH", env::join_paths([dir].into_iter().chain(search_path()))?);
            }
        }
        rustc.env(LINKER_VARIABLE, linker);
        Ok(())
    }

    fn linker_dir(&self, linker: &Path) -> PathBuf {
        self.dir.join("linkers").join(linker.file_name().unwrap_or_default())
    }

    fn link(
        &self,
        settings: &Settings,
        linker: &Path,
        args: &[OsString],
        call: &Path,
    ) -> Result<ExitStatus> {
        let dir = tempfile::tempdir_in(call.join("links"))?.keep();
        let path = search_path().into_iter().filter(|it| *it != self.linker_dir(linker));
        let mut command = settings.command(linker.as_ref(), &dir);
        command.args(args).env("PATH", env::join_paths(path)?);
        let (status, cost) =
            settings.run(command, &dir).inspect_err(|_| drop(files::remove(&dir)))?;
        fs_err::write(dir.join("cost"), serde_json::to_vec(&cost)?)?;
        Ok(status)
    }
}

impl Settings {
    /// A command that runs `program`, and leaves any counts in `dir`.
    fn command(&self, program: &OsStr, dir: &Path) -> Command {
        if !self.counts {
            return Command::new(program);
        }
        let relays = [format!("*/{FOLDER_NAME}/rustc"), format!("*/{FOLDER_NAME}/linkers/*")];
        let mut command = Command::new("valgrind");
        command.args(cachegrind::arguments_for_descendants(dir, &relays)).arg(program);
        command
    }

    fn run(&self, command: Command, dir: &Path) -> Result<(ExitStatus, Cost)> {
        let now = || anyhow::Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_nanos() as u64);
        let start = now()?;
        let status = process::run_in_terminal(command)?;
        let (during, cpu_ns) = (start..now()?, process::cpu_time_of_children().as_nanos() as u64);
        let count =
            if self.counts && status.success() { cachegrind::take_total_in(dir)? } else { 0 };
        Ok((status, Cost { during, cpu_ns, count }))
    }
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect()
}

/// Several relays may do this at once.
fn link_to_this_program(link: &Path) -> Result<()> {
    fs_err::create_dir_all(link.parent().unwrap_or(link))?;
    match fs_err::os::unix::fs::symlink(env::current_exe()?, link) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        outcome => Ok(outcome?),
    }
}

fn read<T: DeserializeOwned>(file: &Path) -> Result<T> {
    Ok(serde_json::from_slice(&fs_err::read(file)?)?)
}
