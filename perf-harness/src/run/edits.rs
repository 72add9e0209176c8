//! Generated edits of Rust source. Each is a pure function of the text, so all sides get the same.

use std::fmt::Write;
use std::panic::resume_unwind;
use std::thread;

use proc_macro2::{Span, TokenTree};
use syn::visit::{self, Visit};

/// A new public item changes a dependency's hash, and nothing that its users rely on.
pub(super) const DEPENDENCY_ADDITION: &str = "\n#[doc(hidden)]\npub fn evergreen_added() {}\n";

/// The names start with `_`, since nothing calls them and the crate may deny dead code.
pub(super) const PRIVATE_FUNCTION: &str =
    "\nfn _evergreen_private(n: u32) -> u32 {\n    n / 2\n}\n";
pub(super) const PUBLIC_FUNCTION: &str =
    "\n/// Halves.\npub fn _evergreen_public(n: u32) -> u32 {\n    n / 2\n}\n";

/// Macros whose string literals are only ever printed.
const MESSAGE_MACROS: &[&str] = &["println", "print", "eprintln", "format", "panic", "write"];

/// syn recurses for each level of nesting, and typenum's types overflow a thread's usual stack.
const PARSER_STACK: usize = 256 << 20;

/// A file after an edit, and the line of the edit.
pub(super) struct Edited {
    pub text: String,
    pub line: usize,
}

/// Puts a comment line above the function in the middle of the file.
pub(super) fn add_comment(text: &str) -> Option<Edited> {
    let sites = Sites::of(text)?;
    let start = *middle(&sites.functions)?;
    let at = text[..start].rfind('\n').map_or(0, |newline| newline + 1);
    let at = if text[at..start].trim().is_empty() { at } else { start };
    Some(splice(text, at, 0, "// An edit that only moves code.\n"))
}

/// Changes one character of the literal in the middle of the file, so that nothing moves.
pub(super) fn change_literal(text: &str) -> Option<Edited> {
    let (at, replacement) = *middle(&Sites::of(text)?.literals)?;
    Some(splice(text, at, 1, &replacement.to_string()))
}

/// Starts the function in the middle of the file with a new line of code.
pub(super) fn add_to_body(text: &str) -> Option<Edited> {
    Some(splice(text, *middle(&Sites::of(text)?.bodies)?, 0, "\n    let _added = 1u32;"))
}

pub(super) fn append(text: &str, item: &str) -> Edited {
    splice(text, text.len(), 0, item)
}

/// The offsets just inside the bodies of the file's functions.
pub(super) fn body_starts(text: &str) -> Option<Vec<usize>> {
    Some(Sites::of(text)?.bodies).filter(|bodies| !bodies.is_empty())
}

/// A history's edit of existing code: each step has a new statement in another function.
pub(super) fn add_statement(text: &str, body_starts: &[usize], step: u32) -> String {
    let at = body_starts[scatter(step) as usize % body_starts.len()];
    splice(text, at, 0, &format!("\n    let _step = {step}u32;")).text
}

/// A history's new code at `step`. Each step adds a module, which lives for 1 to 16 steps.
/// It needs no `std`, exports nothing, and is compiled to machine code in any kind of crate.
pub(super) fn live_modules(step: u32) -> String {
    let mut text = String::new();
    for born in (1..=step).filter(|&born| step - born <= scatter(born) % 16) {
        let _ = write!(text, "\nmod evergreen_step_{born} {{\n");
        for n in 0..2 + scatter(born + 1) % 6 {
            let _ = write!(
                text,
                "    #[derive(Clone, Copy, PartialEq)]
    struct Pair{n}<T>(T, T);
    const TABLE{n}: [u32; 4] = [{born}, {n}, 2, 3];
    fn pick{n}<T: Copy + PartialEq>(pair: Pair{n}<T>, other: T) -> T {{
        if pair == Pair{n}(other, other) {{ pair.0 }} else {{ pair.1 }}
    }}
    fn sum{n}(seed: u32) -> u32 {{
        TABLE{n}.iter().fold(seed, |sum, item| sum ^ pick{n}(Pair{n}(sum, *item), {born}))
    }}
    #[used]
    static KEEP{n}: fn(u32) -> u32 = sum{n};
"
            );
        }
        text.push_str("}\n");
    }
    text
}

/// Fibonacci hashing: neighbouring steps get unrelated numbers.
fn scatter(step: u32) -> u32 {
    step.wrapping_mul(0x9e37_79b9) >> 16
}

fn middle<T>(items: &[T]) -> Option<&T> {
    items.get(items.len() / 2)
}

fn splice(text: &str, at: usize, removed: usize, inserted: &str) -> Edited {
    Edited {
        text: format!("{}{inserted}{}", &text[..at], &text[at + removed..]),
        line: text[..at].matches('\n').count() + 1,
    }
}

/// Where a file can be edited. Code under `#[cfg]` may not be compiled, so it is passed over, as
/// are constants, types and patterns, where another value could break the build.
#[derive(Default)]
struct Sites {
    functions: Vec<usize>,
    bodies: Vec<usize>,
    literals: Vec<(usize, char)>,
}

impl Sites {
    fn of(text: &str) -> Option<Sites> {
        let find = || {
            let file: syn::File = syn::parse_str(text).ok()?;
            let mut sites = Sites::default();
            sites.add_items(&file.attrs, &file.items);
            Some(sites)
        };
        thread::scope(|scope| {
            let parser = thread::Builder::new().stack_size(PARSER_STACK).spawn_scoped(scope, find);
            parser.expect("cannot start a thread").join().unwrap_or_else(|it| resume_unwind(it))
        })
    }

    fn add_items(&mut self, attributes: &[syn::Attribute], items: &[syn::Item]) {
        for item in items.iter().filter(|_| !is_conditional(attributes)) {
            match item {
                syn::Item::Fn(f) => self.add_function(&f.attrs, &f.vis, &f.sig, &f.block),
                syn::Item::Impl(block) if !is_conditional(&block.attrs) => {
                    for item in &block.items {
                        if let syn::ImplItem::Fn(f) = item {
                            self.add_function(&f.attrs, &f.vis, &f.sig, &f.block);
                        }
                    }
                }
                syn::Item::Mod(syn::ItemMod { attrs, content: Some((_, items)), .. }) => {
                    self.add_items(attrs, items);
                }
                _ => {}
            }
        }
    }

    fn add_function(
        &mut self,
        attributes: &[syn::Attribute],
        visibility: &syn::Visibility,
        signature: &syn::Signature,
        body: &syn::Block,
    ) {
        let has_inner = attributes.iter().any(|a| matches!(a.style, syn::AttrStyle::Inner(_)));
        if is_conditional(attributes) || has_inner || signature.constness.is_some() {
            return;
        }
        let visibility = match visibility {
            syn::Visibility::Public(token) => Some(token.span),
            syn::Visibility::Restricted(restricted) => Some(restricted.pub_token.span),
            syn::Visibility::Inherited => None,
        };
        let first = attributes.first().map(|attribute| attribute.pound_token.span).or(visibility);
        self.functions.push(first.unwrap_or(signature.fn_token.span).byte_range().start);
        self.bodies.push(body.brace_token.span.open().byte_range().end);
        self.visit_block(body);
    }

    fn add_literal(&mut self, token: &str, span: Span) {
        let start = span.byte_range().start;
        match token.as_bytes() {
            [b'"', letter, ..] if letter.is_ascii_alphabetic() => {
                self.literals.push((start + 1, char::from(letter ^ 0x20)));
            }
            // One less than such a number is in range, and is no zero to divide by.
            [digits @ .., last @ b'2'..=b'9'] if digits.iter().all(u8::is_ascii_digit) => {
                self.literals.push((start + digits.len(), char::from(last - 1)));
            }
            _ => {}
        }
    }
}

fn is_conditional(attributes: &[syn::Attribute]) -> bool {
    attributes.iter().any(|a| ["cfg", "test", "bench"].iter().any(|name| a.path().is_ident(name)))
}

impl Visit<'_> for Sites {
    fn visit_expr_lit(&mut self, literal: &syn::ExprLit) {
        match &literal.lit {
            syn::Lit::Str(text) => self.add_literal(&text.token().to_string(), text.span()),
            syn::Lit::Int(number) => self.add_literal(&number.token().to_string(), number.span()),
            _ => {}
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if MESSAGE_MACROS.iter().any(|name| call.path.is_ident(name)) {
            for token in call.tokens.clone() {
                if let TokenTree::Literal(literal) = token {
                    self.add_literal(&literal.to_string(), literal.span());
                }
            }
        }
    }

    /// `#[cfg]` inside a body is rare, so any statement that holds one is passed over.
    fn visit_stmt(&mut self, statement: &syn::Stmt) {
        struct Finder(bool);
        impl Visit<'_> for Finder {
            fn visit_attribute(&mut self, attribute: &syn::Attribute) {
                self.0 |= attribute.path().is_ident("cfg");
            }
        }
        let mut finder = Finder(false);
        finder.visit_stmt(statement);
        if !finder.0 {
            visit::visit_stmt(self, statement);
        }
    }

    fn visit_expr_repeat(&mut self, repeat: &syn::ExprRepeat) {
        self.visit_expr(&repeat.expr);
    }

    fn visit_attribute(&mut self, _: &syn::Attribute) {}
    fn visit_expr_const(&mut self, _: &syn::ExprConst) {}
    fn visit_generic_argument(&mut self, _: &syn::GenericArgument) {}
    fn visit_item(&mut self, _: &syn::Item) {}
    fn visit_pat(&mut self, _: &syn::Pat) {}
    fn visit_type(&mut self, _: &syn::Type) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_goes_above_the_attributes_of_a_compiled_function() {
        let text = "// é\nimpl A {\n    /// Docs.\n    pub fn f() {}\n}\n#[cfg(test)]\nfn g() {}\n";
        let edited = add_comment(text).unwrap();
        assert_eq!(edited.line, 3);
        assert!(edited.text.contains("{\n// An edit that only moves code.\n    /// Docs."));
        assert!(add_comment("struct NoFunctions;").is_none());
    }

    #[test]
    fn only_literals_that_cannot_break_the_build_are_changed() {
        let unsafe_places =
            "let a: [u8; 4] = [0; 4]; match a[1] { 7 => g::<3>(), _ => env!(\"X\") }
            #[cfg(windows)] h(5); const C: u8 = 9;";
        assert!(change_literal(&format!("fn f() {{ {unsafe_places} }}")).is_none());
        for (before, after) in
            [("x / 12", "x / 11"), ("println!(\"é\", \"hi\")", "println!(\"é\", \"Hi\")")]
        {
            let edited = change_literal(&format!("fn f() {{ {unsafe_places} {before} }}")).unwrap();
            assert_eq!(edited.text, format!("fn f() {{ {unsafe_places} {after} }}"));
        }
    }

    #[test]
    fn a_file_with_deeply_nested_types_can_be_edited() {
        let text = format!("type T = {}u8{};\nfn f() {{}}\n", "Box<".repeat(500), ">".repeat(500));
        assert_eq!(add_comment(&text).unwrap().line, 2);
    }

    #[test]
    fn a_history_adds_code_at_every_step_and_deletes_it_again() {
        for step in 1..200 {
            let text = live_modules(step);
            assert!(text.contains(&format!("mod evergreen_step_{step} ")));
            assert!(text.matches("\nmod ").count() <= 16);
        }
        assert!(live_modules(100).matches("\nmod ").count() > 3);
    }
}
