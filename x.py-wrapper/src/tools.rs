//! A compiler with the tools for daily work. They get a sysroot of their own, inside the compiler's
//! folder, so that a side measures the same with them and without.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fs_err as fs;
use support::note;
use walkdir::WalkDir;

use crate::cache::BuildDirKind;
use crate::pin::debian::LLVM_MAJOR;
use crate::toolchain::{self, WITH_TOOLS};
use crate::xpy::{BuildDir, Xpy};
use crate::{Series, Side, ToolchainManager, digest, doctor, files};

/// What x.py builds. It puts all but cargo in the sysroot.
const TARGETS: &[&str] = &[
    "library",
    "src/tools/rustdoc",
    "src/tools/clippy",
    "src/tools/rustfmt",
    "rust-analyzer-proc-macro-srv",
    "src/tools/cargo",
];

/// What reads the output of `-Cinstrument-coverage`, which has to be of the compiler's own LLVM.
const LLVM_TOOLS: &[&str] = &["llvm-cov", "llvm-profdata"];

impl ToolchainManager {
    /// The sysroot of a side with its tools, built first if need be.
    pub fn build_with_tools(&self, side: &Side) -> Result<PathBuf> {
        let series = self.series_of(side)?;
        let sysroot = self.cache.toolchain(&self.key(&series)?).join(WITH_TOOLS);
        if sysroot.exists() {
            return self.find(side).map(|_| sysroot);
        }
        self.check_can_build_tools()?;
        self.build(side)?;
        let xpy = Xpy::acquire(self)?;
        // The run that we waited for may have built them.
        if !sysroot.exists() {
            self.compile_tools(&xpy, side, &series, &sysroot)?;
        }
        Ok(sysroot)
    }

    /// Says now what would stop the tools once the compiler is built.
    fn check_can_build_tools(&self) -> Result<()> {
        doctor::require(&["make", "perl"])?;
        ensure!(
            self.setup
                .llvm(&self.cache)?
                .is_none_or(|llvm| { llvm.tool("lld").is_some() && llvm.profiler().is_some() }),
            "your LLVM lacks lld or the profiler runtime, which the toolchain needs; on Debian or \
             Ubuntu: apt install lld-{LLVM_MAJOR} libclang-rt-{LLVM_MAJOR}-dev"
        );
        Ok(())
    }

    fn compile_tools(&self, xpy: &Xpy, side: &Side, series: &Series, sysroot: &Path) -> Result<()> {
        let (kind, key) = (BuildDirKind::Compiler(self.config), self.key(series)?);
        if !xpy.holds(kind, series)? {
            note!("The tools link rustc's crates, so those of {side} are compiled again");
        }
        let build_dir = xpy.switch(kind, series)?;
        let title = format!("Building the tools of {side}: cargo, rustdoc, clippy and rustfmt");
        let task = self.cache.task(&format!("tools-{key}"), title)?;
        task.run(build_dir.x(["build", "--stage", "1"].iter().chain(TARGETS)))?;

        let scratch = self.cache.scratch()?;
        let staged = scratch.path().join(WITH_TOOLS);
        self.assemble(xpy, &build_dir, &staged)?;
        share_equal_files(&self.cache.toolchain(&key), &staged)?;
        files::rename(&staged, sysroot)?;
        task.finish();
        Ok(())
    }

    /// Lays the toolchain out as rustup does a release.
    fn assemble(&self, xpy: &Xpy, build_dir: &BuildDir, to: &Path) -> Result<()> {
        let llvm = xpy.dependencies.llvm.as_ref();
        let libraries = llvm.map(|llvm| llvm.libraries.as_path());
        toolchain::copy_sysroot(&self.sh, &build_dir.sysroot(), libraries, &self.cache, to)?;
        fs::copy(build_dir.host_dir().join("stage1-tools-bin/cargo"), to.join("bin/cargo"))?;

        let programs = llvm
            .map_or(build_dir.host_dir().join("ci-llvm/bin"), |llvm| llvm.programs().to_owned());
        for name in LLVM_TOOLS.iter().filter(|name| programs.join(name).is_file()) {
            let program = to.join(toolchain::host_programs()).join(name);
            fs::copy(programs.join(name), &program)?;
            toolchain::bring_libraries(&self.sh, &program, libraries, &self.cache)?;
        }

        let (tree, rustlib) = (&xpy.tree.root, to.join("lib/rustlib"));
        files::copy_tree(&tree.join("library"), &rustlib.join("src/rust/library"))?;
        fs::copy(tree.join("src/etc/rust-gdb"), to.join("bin/rust-gdb"))?;
        fs::create_dir_all(rustlib.join("etc"))?;
        for script in fs::read_dir(tree.join("src/etc"))? {
            let script = script?;
            let name = script.file_name();
            if name.as_encoded_bytes().starts_with(b"gdb_") || name == "rust_types.py" {
                fs::copy(script.path(), rustlib.join("etc").join(name))?;
            }
        }
        Ok(())
    }
}

/// Makes each file of `copy` that equals its namesake in `original` a hard link to that.
fn share_equal_files(original: &Path, copy: &Path) -> Result<()> {
    for item in WalkDir::new(original) {
        let item = item?;
        let twin = copy.join(item.path().strip_prefix(original)?);
        if twin.is_file() && digest::of_file(&twin)? == digest::of_file(item.path())? {
            fs::remove_file(&twin)?;
            fs::hard_link(item.path(), &twin)?;
        }
    }
    Ok(())
}
