"""Stands in for rustc's x.py. Like cargo, it recompiles files that are newer than its output."""

import os
import pathlib
import platform
import subprocess
import sys
import time

args = sys.argv[1:]
build_dir = pathlib.Path(args[args.index("--build-dir") + 1])
host_dir = build_dir / f"{platform.machine()}-unknown-linux-gnu"
sources = sorted(pathlib.Path("compiler").rglob("*.rs"))


def record(line: str) -> None:
    with open(os.environ["FAKE_CALLS"], "a", encoding="utf-8") as calls:
        print(line, file=calls)


def script(path: pathlib.Path, body: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n", encoding="utf-8")
    path.chmod(0o755)


def download(name: str) -> None:
    tarball = build_dir / "cache" / name
    if not tarball.exists():
        tarball.parent.mkdir(exist_ok=True)
        tarball.touch()
        record(f"download {name}")


assert "RUSTFLAGS" not in os.environ and "CARGO_MANIFEST_DIR" not in os.environ
assert "miri" not in pathlib.Path("Cargo.toml").read_text()
assert not pathlib.Path("vendor").exists()
config = pathlib.Path(args[args.index("--config") + 1]).read_text(encoding="utf-8")
assert "\nbuild-stage = 1\n" in config and "\ntest-stage = 1\n" in config
if "\ncargo = " not in config:
    download("stage0")
    script(host_dir / "stage0/bin/cargo", 'echo "cargo $1 $5" >> "$FAKE_CALLS"')
if "download-ci-llvm = true" in config and "--dry-run" not in args:
    download("llvm")
text = "".join(source.read_text() for source in sources)
if "broken" in text:
    sys.exit("error: the compiler is broken")
if "FAKE_HANG" in os.environ:
    helper = subprocess.Popen(["sleep", "60"], start_new_session=True)
    record(f"hanging {helper.pid}")
    helper.wait()
if "FAKE_GATE" in os.environ:
    record("waiting")
    while not pathlib.Path(os.environ["FAKE_GATE"]).exists():
        time.sleep(0.02)

if args[0] == "build" and "--dry-run" not in args and "src/llvm-project" not in args:
    stamp = build_dir / "compiled-at"
    last = int(stamp.read_text()) if stamp.exists() else -1
    dirty = [source.stem for source in sources if source.stat().st_mtime_ns > last]
    stamp.write_text(str(time.time_ns()))
    record(" ".join(["compile", *dirty]))
    lock = pathlib.Path("Cargo.lock")
    lock.write_text(lock.read_text().replace("miri\n", ""))
    script(
        host_dir / "stage1/bin/rustc",
        f"""case $1 in
-vV) echo rustc 1.99.1-nightly;;
--print) dirname "$(dirname "$0")";;
*) echo {" ".join(text.split())};;
esac""",
    )
    if "src/tools/cargo" in args:
        if "FAKE_TOOLS_FAIL" in os.environ:
            sys.exit("error: the disk is full")
        record("tools")
        script(host_dir / "stage1/bin/rustdoc", "echo rustdoc")
        script(host_dir / "stage1-tools-bin/cargo", "echo cargo with $(rustc)")
elif args[0] == "test":
    paths = [arg for arg in args if arg.startswith(("tests/", "compiler/", "--tests"))]
    assert "EVERGREEN_SKIP_RUSTDOC" in os.environ
    record(" ".join(["test", args[args.index("--stage") + 1], *paths]))
    tests = [test for path in paths for test in pathlib.Path(path).glob("*.rs")]
    if any("fails" in test.read_text() for test in tests):
        sys.exit("test result: FAILED")
    for test in tests:
        if "needs-" in test.read_text():
            print(f"test [suite] {test}#revision ... ignored, it needs something")
    print("test result: ok")
elif args[0] == "check":
    record(" ".join(["check", *text.split()]))
elif args[0] == "fmt":
    sources[-1].write_text("formatted\n")
    separator = args.index("--")
    record("|".join(args[separator:]))
