#!/bin/sh
# Writes two generated libraries, one ten times the size of the other, each with a one-line edit,
# as a folder for `evergreen ab --benchmarks`.
set -eu
out=${1:-target/scaling}

write_module() {
    for n in $(seq 10); do
        cat << END
#[derive(Clone, Debug, PartialEq)]
pub struct Record$n {
    pub name: String,
    pub weights: Vec<u32>,
}

impl Record$n {
    pub fn total(&self, limit: u32) -> Option<u32> {
        let mut total = $1;
        for weight in self.weights.iter().filter(|weight| **weight > $n) {
            total = weight.checked_add(total)?;
        }
        if total > limit { None } else { Some(total) }
    }
}

END
    done
}

write_package() {
    package=$out/$1
    mkdir -p "$package/src"
    printf '[package]\nname = "%s"\nedition = "2021"\n[workspace]\n' "$1" > "$package/Cargo.toml"
    echo '{"category": "secondary", "artifact": "library"}' > "$package/perf-config.json"
    for module in $(seq "$2"); do
        write_module "$module" > "$package/src/m$module.rs"
        echo "pub mod m$module;"
    done > "$package/src/lib.rs"
    cat > "$package/0-println.patch" << 'END'
--- a/src/m1.rs
+++ b/src/m1.rs
@@ -8,3 +8,4 @@
     pub fn total(&self, limit: u32) -> Option<u32> {
+        println!("{limit}");
         let mut total = 1;
         for weight in self.weights.iter().filter(|weight| **weight > 1) {
END
}

write_package generated-1x 20
write_package generated-10x 200
