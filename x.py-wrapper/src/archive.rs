//! Toolchains as archives, for machines that should build no compiler.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use support::files::remove;
use support::note;
use xshell::cmd;

use crate::cache::Activity;
use crate::toolchain::{self, MANIFEST, Manifest, WITH_TOOLS};
use crate::{Side, Toolchain, ToolchainManager, files};

impl ToolchainManager {
    /// Writes a built side to a tar archive, compressed as its suffix says. Its tools and the
    /// record of the suites that it has passed go with it.
    pub fn pack(&self, side: &Side, archive: &Path) -> Result<()> {
        let folder = self.cache.toolchain(&self.key(&self.series_of(side)?)?);
        self.find(side)?;
        let archive = std::path::absolute(archive)?;
        let cannot_write = || format!("cannot write {}", archive.display());
        let partial = tempfile::Builder::new()
            .suffix(archive.file_name().with_context(cannot_write)?)
            .permissions(Permissions::from_mode(0o644))
            .tempfile_in(archive.parent().with_context(cannot_write)?)
            .with_context(cannot_write)?;
        let tools = if folder.join(WITH_TOOLS).exists() { "with" } else { "without" };
        let title = format!("Packing {side}: {} configuration, {tools} tools", self.config);
        let task = self.cache.task("pack", title)?;
        let (sh, file) = (&self.sh, partial.path());
        task.run(cmd!(
            sh,
            "tar --create --auto-compress --force-local --file {file} --directory {folder} ."
        ))?;
        partial.persist(&archive).with_context(cannot_write)?;
        task.finish();
        Ok(())
    }

    /// Adds an archive's toolchain to the cache, where it stands for the side it was built from.
    pub fn unpack(&self, archive: &Path) -> Result<Toolchain> {
        let shown = archive.display();
        ensure!(archive.is_file(), "there is no archive at {shown}");
        let task = self.cache.task("unpack", format!("Unpacking {shown}"))?;
        let scratch = self.cache.scratch()?;
        let staged = scratch.path().join("toolchain");
        fs::create_dir_all(&staged)?;
        task.run(cmd!(
            self.sh,
            "tar --extract --force-local --no-same-owner --file {archive} --directory {staged}"
        ))
        .with_context(|| format!("{shown} is cut short, or is no tar archive"))?;
        let Manifest { key, id, .. } = files::read_json(&staged.join(MANIFEST))?
            .filter(|manifest: &Manifest| is_key(&manifest.key))
            .with_context(|| format!("{shown} was not made by `evergreen pack`"))?;
        let (actual, _) = toolchain::identify(&self.sh, &staged.join("bin/rustc"))
            .context("an archive needs the distribution release that it was built on")?;
        ensure!(
            actual == id,
            "the compiler in {shown} has changed since it was packed; pack it again"
        );
        task.finish();

        let _lock = self.cache.lock(Activity::Build)?;
        let present = || toolchain::cached(&self.cache, &key, shown.to_string());
        let folder = self.cache.toolchain(&key);
        if let Some(old) = present()? {
            if old.id != id {
                note!("Keeping this cache's own build of that compiler");
            }
            let [theirs, ours] = [&staged, &folder].map(|it| it.join(WITH_TOOLS));
            if theirs.exists() && !ours.exists() {
                files::rename(&theirs, &ours)?;
            }
        } else {
            remove(&folder)?;
            files::rename(&staged, &folder)?;
        }
        present()?.context("the unpacked toolchain has vanished")
    }
}

fn is_key(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
