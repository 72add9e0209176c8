//! The phases of a compilation, as the functions of rustc that run them.

use std::collections::{BTreeMap, HashMap};

/// A part of rustc's work. Queries run on demand, so one phase can include some of another.
pub struct Phase {
    /// Its key in a result file.
    pub name: &'static str,
    pub title: &'static str,
    /// Whether it is a part of the last phase before it that is not.
    pub is_part: bool,
    /// None of these calls another.
    functions: &'static [&'static str],
}

const PARSE_ROOT: &str = "rustc_interface::passes::parse";

const fn phase(
    name: &'static str,
    title: &'static str,
    functions: &'static [&'static str],
) -> Phase {
    Phase { name, title, is_part: false, functions }
}

const fn part(
    name: &'static str,
    title: &'static str,
    functions: &'static [&'static str],
) -> Phase {
    Phase { is_part: true, ..phase(name, title, functions) }
}

/// In the order in which they start.
pub const PHASES: &[Phase] = &[
    phase(
        "expansion",
        "Parsing and expansion",
        &[PARSE_ROOT, "<rustc_expand::expand::MacroExpander>::expand_crate"],
    ),
    part(
        "files",
        "lexing and parsing files",
        &[PARSE_ROOT, "rustc_expand::module::parse_external_mod"],
    ),
    part("lexing", "lexing alone", &["rustc_parse::lexer::lex_token_trees"]),
    part(
        "macro-rules",
        "declarative macros",
        &[
            "<rustc_expand::mbe::macro_rules::MacroRulesMacroExpander as \
             rustc_expand::base::TTMacroExpander>::expand",
            "<rustc_expand::mbe::macro_rules::ParserAnyMacro>::make",
        ],
    ),
    phase("resolution", "Name resolution", &["<rustc_resolve::Resolver>::resolve_crate"]),
    phase("lowering", "Lowering", &["rustc_ast_lowering::lower_to_hir"]),
    part("early-lints", "early lints", &["rustc_interface::passes::early_lint_checks"]),
    part("hir-hashing", "hashing HIR", &["<rustc_middle::ty::context::TyCtxt>::hash_owner_nodes"]),
    phase("type-checking", "Type checking bodies", &["rustc_hir_typeck::typeck_root"]),
    phase("metadata", "Metadata", &["rustc_metadata::rmeta::encoder::encode_metadata"]),
    phase(
        "partition",
        "Collection and partitioning",
        &["rustc_monomorphize::partitioning::collect_and_partition_mono_items"],
    ),
    part("collector", "collection", &["rustc_monomorphize::collector::collect_crate_mono_items"]),
    phase(
        "codegen",
        "Code generation and LLVM",
        &[
            "rustc_codegen_llvm::base::compile_codegen_unit",
            "LLVMRustOptimize",
            "LLVMRustWriteOutputFile",
        ],
    ),
    phase(
        "cache",
        "Loading and saving the cache",
        &[
            "rustc_incremental::persist::load::setup_dep_graph",
            "rustc_incremental::persist::save::save_dep_graph",
        ],
    ),
];

/// The cost of each phase by its name, from the inclusive cost of each function. A phase is absent
/// if it did not run, or if the compiler has none of its symbols.
pub fn costs(functions: &HashMap<String, u64>) -> BTreeMap<String, u64> {
    let cost = |phase: &Phase| {
        let counts = phase.functions.iter().filter_map(|&name| functions.get(name).copied());
        Some((phase.name.to_owned(), counts.reduce(|a, b| a + b)?))
    };
    PHASES.iter().filter_map(cost).collect()
}
