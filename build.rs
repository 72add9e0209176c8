//! Embeds `patches/` in the binary, so that the series travels with it.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=patches");
    let mut names = Vec::new();
    for item in fs::read_dir("patches").into_iter().flatten() {
        let name = item?.file_name().to_string_lossy().into_owned();
        if name == "series" || name.ends_with(".patch") {
            names.push(name);
        }
    }
    names.sort();
    let entries: String = names
        .iter()
        .map(|name| {
            let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/patches/", {name:?})"#);
            format!("({name:?}, include_bytes!({path})),\n")
        })
        .collect();
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out_dir.join("series.rs"), format!("&[\n{entries}]\n"))
}
