//! Ctrl-C, for the whole process.
//!
//! `main` calls [`install`] once. On SIGINT, SIGTERM or SIGHUP every descendant process is
//! stopped, however it was started, so whoever waits for a child sees it fail and unwinds,
//! dropping temporary files on the way. Code that tolerates a failing child, or records the
//! failure as a result, calls [`check`] first. A process that has not unwound after a few
//! seconds exits from here.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, getpid, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// What the user is told after an interrupt.
pub const MESSAGE: &str = "interrupted; finished work is kept, and the same command resumes";

const TIME_TO_STOP_POLITELY: Duration = Duration::from_secs(2);
const TIME_TO_UNWIND: Duration = Duration::from_secs(8);

static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Starts watching for interrupts.
pub fn install() -> Result<()> {
    // Orphans become our children, where `descendants` still finds them.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(getpid()));

    let watched = [SIGINT, SIGTERM, SIGHUP];
    for signal in watched {
        signal_hook::flag::register_usize(signal, SIGNAL.clone(), signal as usize)
            .context("cannot handle Ctrl-C")?;
    }
    let mut signals = Signals::new(watched).context("cannot handle Ctrl-C")?;
    thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            let start = Instant::now();
            while start.elapsed() < TIME_TO_UNWIND {
                stop_descendants();
                thread::sleep(Duration::from_millis(50));
            }
            eprintln!("{MESSAGE}");
            std::process::exit(128 + signal);
        }
    });
    Ok(())
}

/// Whether the user has asked the process to stop.
pub fn requested() -> bool {
    exit_code().is_some()
}

/// Fails once the user has asked the process to stop.
pub fn check() -> Result<()> {
    ensure!(!requested(), MESSAGE);
    Ok(())
}

/// The shell's exit code for the signal received, if any: 130 for Ctrl-C.
pub fn exit_code() -> Option<u8> {
    match SIGNAL.load(Ordering::SeqCst) {
        0 => None,
        signal => Some(128 + signal as u8),
    }
}

/// Ends every descendant process and waits until they are gone.
pub fn stop_descendants() {
    let start = Instant::now();
    loop {
        let alive = descendants();
        if alive.is_empty() || start.elapsed() > 2 * TIME_TO_STOP_POLITELY {
            return;
        }
        let polite = start.elapsed() < TIME_TO_STOP_POLITELY;
        for pid in alive {
            let _ = kill_process(pid, if polite { Signal::TERM } else { Signal::KILL });
        }
        thread::sleep(Duration::from_millis(50));
    }
}

fn descendants() -> Vec<Pid> {
    let processes: Vec<(Pid, Pid)> = fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let stat = fs::read(entry.path().join("stat")).ok()?;
            Some((pid, parent_if_alive(&String::from_utf8_lossy(&stat))?))
        })
        .collect();
    let mut family = vec![getpid()];
    let mut next = 0;
    while let Some(&ancestor) = family.get(next) {
        family.extend(processes.iter().filter(|p| p.1 == ancestor).map(|p| p.0));
        next += 1;
    }
    family.split_off(1)
}

/// Reads `pid (name) state parent ...`, where the name may hold spaces and brackets.
fn parent_if_alive(stat: &str) -> Option<Pid> {
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    let state = fields.next()?;
    let parent = Pid::from_raw(fields.next()?.parse().ok()?)?;
    (state != "Z").then_some(parent)
}
