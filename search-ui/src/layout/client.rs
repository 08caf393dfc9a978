//! The script that runs first in every replayed page and worker, put together from `assets/client/`.
//!
//! A page can replace any global and any built-in method, and the client runs on after it has. So the client is not
//! served as it is written: its globals are bound once at its start, and its method calls go through `builtins.js`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use oxc_allocator::Allocator;
use oxc_ast::ast::{BindingIdentifier, CallExpression, ChainExpression, Expression, IdentifierReference};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::Parser;
use oxc_span::{GetSpan, SourceType, Span};

const BUILTINS: &str = include_str!("../../assets/client/builtins.js");
const PARTS: &str = concat!(
    include_str!("../../assets/client/urls.js"),
    include_str!("../../assets/client/patches.js"),
    include_str!("../../assets/client/location.js"),
    include_str!("../../assets/client/zone.js"),
    include_str!("../../assets/client/time.js"),
    include_str!("../../assets/client/random.js"),
    include_str!("../../assets/client/blobs.js"),
    include_str!("../../assets/client/responses.js"),
    include_str!("../../assets/client/network.js"),
    include_str!("../../assets/client/pdf.js"),
    include_str!("../../assets/client/markup.js"),
    include_str!("../../assets/client/styles.js"),
    include_str!("../../assets/client/dom.js"),
    include_str!("../../assets/client/cookies.js"),
    include_str!("../../assets/client/storage.js"),
    include_str!("../../assets/client/navigation.js"),
    include_str!("../../assets/client/report.js"),
    include_str!("../../assets/client/start.js"),
);

/// It is one function, so that the page sees none of its names.
pub static CLIENT: LazyLock<String> = LazyLock::new(|| {
    let (globals, parts) = shielded(PARTS);
    format!("(({{ {globals} }}) => {{\n(() => {{\n\"use strict\";\n{BUILTINS}{parts}}})();\n}})(globalThis);\n")
});

/// The list of globals to bind, and the source with its method calls rewritten.
fn shielded(source: &str) -> (String, String) {
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, source, SourceType::script()).parse();
    assert!(parsed.diagnostics.is_empty(), "the client has a syntax error: {:?}", parsed.diagnostics);
    let mut shield = Shield::default();
    shield.visit_program(&parsed.program);

    // Edits at one position were made in the order in which they must appear.
    shield.edits.sort_by_key(|(span, _)| span.start);
    let (mut text, mut copied) = (String::new(), 0);
    for (span, new) in &shield.edits {
        text.extend([&source[copied..span.start as usize], new]);
        copied = span.end as usize;
    }
    // A name that is a variable in one place can still be a constructor in another. Binding too many does no harm.
    let is_global = |name: &&str| name.starts_with(char::is_uppercase) || !shield.declared.contains(name);
    let globals: Vec<&str> = shield.used.iter().copied().filter(is_global).collect();
    (globals.join(", "), text + &source[copied..])
}

#[derive(Default)]
struct Shield<'a> {
    used: BTreeSet<&'a str>,
    declared: BTreeSet<&'a str>,
    edits: Vec<(Span, String)>,
    /// How many optional chains the walk is within.
    chains: usize,
}

impl<'a> Visit<'a> for Shield<'a> {
    fn visit_identifier_reference(&mut self, name: &IdentifierReference<'a>) {
        self.used.insert(name.name.as_str());
    }

    fn visit_binding_identifier(&mut self, name: &BindingIdentifier<'a>) {
        self.declared.insert(name.name.as_str());
    }

    fn visit_chain_expression(&mut self, chain: &ChainExpression<'a>) {
        self.chains += 1;
        walk::walk_chain_expression(self, chain);
        self.chains -= 1;
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let Expression::StaticMemberExpression(method) = &call.callee else {
            return walk::walk_call_expression(self, call);
        };
        let receiver = method.object.span();
        self.edits.push((Span::empty(receiver.start), "pristine(".into()));
        self.visit_expression(&method.object);
        // The call ends an optional chain, so the next step must be optional itself.
        let dot = if self.chains > 0 { "?." } else { "." };
        let closing = format!(", \"{}\"){dot}", method.property.name);
        self.edits.push((Span::new(receiver.end, method.property.span.start), closing));
        self.visit_arguments(&call.arguments);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn globals_are_listed_and_calls_go_to_the_original_methods() {
        let (globals, text) = shielded("const a = new URL(isNaN); a.href.trim().at(a?.b.map(f)); function f() {}");
        assert_eq!(globals, "URL, isNaN");
        assert_eq!(
            text,
            r#"const a = new URL(isNaN); pristine(pristine(a.href, "trim").trim(), "at").at(pristine(a?.b, "map")?.map(f)); function f() {}"#
        );
    }

    #[test]
    fn the_whole_client_parses() {
        assert!(Parser::new(&Allocator::default(), &CLIENT, SourceType::script()).parse().diagnostics.is_empty());
    }
}
