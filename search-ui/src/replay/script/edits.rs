//! The changes to a script's text.
//!
//! Each only wraps an expression in a call to the client, which gives back any value but a real `Location`, the real
//! top window or the real `eval`. So nothing is renamed or put in a new scope: globals, strict mode and a local called
//! `location` all keep their meaning, and so do line numbers.

use oxc_allocator::Allocator;
use oxc_ast::ast::{
    AssignmentExpression, AssignmentOperator, AssignmentTarget, BindingPattern, CallExpression,
    ComputedMemberExpression, ExportAllDeclaration, ExportFromDeclaration, Expression, ImportDeclaration,
    ImportExpression, NewExpression, ObjectProperty, StaticMemberExpression, StringLiteral, UnaryExpression,
    VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser};
use oxc_span::{GetSpan, SourceType, Span};

use super::{Script, ScriptKind};
use crate::http::wayback::Modifier;
use crate::layout::assets::CLIENT_PATH;

/// `None` if the script needs no change or has a syntax error. The caller must provide a stack that is large enough.
pub fn rewrite(script: &Script) -> Option<String> {
    let allocator = Allocator::default();
    // An event handler's text is the body of a function.
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parse = |kind| {
        Some(Parser::new(&allocator, &script.source, kind).with_options(options).parse())
            .filter(|parsed| !parsed.panicked && parsed.diagnostics.is_empty())
    };
    let program = parse(SourceType::script()).or_else(|| parse(SourceType::mjs()))?.program;

    let mut editor = Editor { script, edits: Vec::new() };
    // After any "use strict", which must stay first.
    let start = program
        .directives
        .last()
        .map(GetSpan::span)
        .or(program.hashbang.as_ref().map(GetSpan::span))
        .map_or(0, |span| span.end);
    let lead = if program.directives.is_empty() && program.hashbang.is_some() { "\n" } else { ";" };
    match script.kind {
        ScriptKind::Plain => {}
        ScriptKind::Worker => editor.insert(start, format!("{lead}importScripts(\"{CLIENT_PATH}\");")),
        ScriptKind::ModuleWorker => editor.insert(start, format!("{lead}import \"{CLIENT_PATH}\";")),
    }
    editor.visit_program(&program);

    // Edits at one position were made in the order in which they must appear.
    editor.edits.sort_by_key(|(span, _)| span.start);
    let (mut text, mut copied) = (String::with_capacity(script.source.len() + 64), 0);
    for (span, new) in &editor.edits {
        text.extend([script.source.get(copied..span.start as usize)?, new]);
        copied = span.end as usize;
    }
    (!editor.edits.is_empty()).then(|| text + &script.source[copied..])
}

struct Editor<'s> {
    script: &'s Script,
    edits: Vec<(Span, String)>,
}

/// The client cannot replace these. For `eval`, that would make each direct call an indirect one.
fn is_unforgeable(name: &str) -> bool {
    matches!(name, "location" | "top" | "eval")
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Whether a `?.` within it would skip what follows it.
fn may_short_circuit(mut expression: &Expression<'_>) -> bool {
    loop {
        let (optional, inner) = match (expression, expression.as_member_expression()) {
            (Expression::CallExpression(call), _) => (call.optional, &call.callee),
            (_, Some(member)) => (member.optional(), member.object()),
            _ => return false,
        };
        if optional {
            return true;
        }
        expression = inner;
    }
}

impl<'a> Editor<'_> {
    fn insert(&mut self, at: u32, text: impl Into<String>) {
        self.edits.push((Span::empty(at), text.into()));
    }

    /// The space keeps `return(a).top` from running together with the call.
    fn wrap(&mut self, expression: &Expression<'a>, opening: &str, closing: &str) {
        self.insert(expression.span().start, format!(" {opening}"));
        self.visit_expression(expression);
        self.insert(expression.span().end, closing);
    }

    fn specifier(&mut self, source: &StringLiteral<'a>) {
        let is_url = ["/", "./", "../", "http:", "https:"].iter().any(|start| source.value.starts_with(start));
        if let Some(url) = self.script.url.join(&source.value).ok().filter(|_| is_url) {
            self.edits.push((source.span, quoted(&Modifier::Script.path(&self.script.date, url))));
        }
    }
}

impl<'a> Visit<'a> for Editor<'_> {
    fn visit_expression(&mut self, expression: &Expression<'a>) {
        match expression {
            Expression::Identifier(name) if is_unforgeable(&name.name) => {
                self.edits.push((name.span, format!("__yb({})", name.name)))
            }
            Expression::StaticMemberExpression(member)
                if matches!(member.object, Expression::ImportMeta(_)) && member.property.name == "url" =>
            {
                self.edits.push((member.span, format!("String({})", quoted(self.script.url.as_str()))));
            }
            _ => walk::walk_expression(self, expression),
        }
    }

    fn visit_static_member_expression(&mut self, member: &StaticMemberExpression<'a>) {
        if !is_unforgeable(&member.property.name) || member.object.is_super() {
            return walk::walk_static_member_expression(self, member);
        }
        // The call ends the optional chain, so the next step must be optional itself.
        self.wrap(&member.object, "__yb.on(", ")");
        if !member.optional && may_short_circuit(&member.object) {
            self.edits.push((Span::new(member.object.span().end, member.property.span.start), "?.".into()));
        }
    }

    fn visit_computed_member_expression(&mut self, member: &ComputedMemberExpression<'a>) {
        let named = member.static_property_name().is_some_and(|name| is_unforgeable(&name));
        match named && !member.object.is_super() && !may_short_circuit(&member.object) {
            true => self.wrap(&member.object, "__yb.on(", ")"),
            false => walk::walk_computed_member_expression(self, member),
        }
    }

    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        match &assignment.left {
            AssignmentTarget::AssignmentTargetIdentifier(name)
                if name.name == "location" && assignment.operator == AssignmentOperator::Assign =>
            {
                self.wrap(&assignment.right, "__yb.to(location,", ")");
            }
            _ => walk::walk_assignment_expression(self, assignment),
        }
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        let takes_one = matches!(&declarator.id, BindingPattern::ObjectPattern(pattern)
            if pattern.rest.is_none() && pattern.properties.iter().any(|property| property.key.static_name().is_some_and(|name| is_unforgeable(&name))));
        match &declarator.init {
            Some(value) if takes_one => {
                self.visit_binding_pattern(&declarator.id);
                self.wrap(value, "__yb.on(", ")");
            }
            _ => walk::walk_variable_declarator(self, declarator),
        }
    }

    fn visit_object_property(&mut self, property: &ObjectProperty<'a>) {
        if let Some(name) = property.key.static_name().filter(|name| property.shorthand && is_unforgeable(name)) {
            self.insert(property.span.start, format!("{name}:"));
        }
        walk::walk_object_property(self, property);
    }

    /// `typeof top` must not fail in a worker, which has none.
    fn visit_unary_expression(&mut self, unary: &UnaryExpression<'a>) {
        if !(unary.operator.is_keyword() && matches!(unary.argument.without_parentheses(), Expression::Identifier(_))) {
            walk::walk_unary_expression(self, unary);
        }
    }

    /// A call within the callee would become the one that `new` applies to.
    fn visit_new_expression(&mut self, new: &NewExpression<'a>) {
        let before = self.edits.len();
        self.wrap(&new.callee, "(", ")");
        if self.edits.len() == before + 2 {
            self.edits.truncate(before);
        }
        self.visit_arguments(&new.arguments);
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let arguments: Vec<_> = call.arguments.iter().map_while(|argument| argument.as_expression()).collect();
        let is_direct_eval = call.callee.is_specific_id("eval");
        let wrapped = match (call.callee_name(), arguments.len()) {
            // The call stays a direct one, which sees its caller's variables.
            (_, 1..) if is_direct_eval => Some((0, "__yb.code(")),
            (Some("postMessage"), 2..) => Some((1, "__yb.target(")),
            _ => None,
        };
        if !is_direct_eval {
            self.visit_expression(&call.callee);
        }
        for (index, argument) in call.arguments.iter().enumerate() {
            match wrapped.filter(|(position, _)| *position == index) {
                Some((_, opening)) => self.wrap(arguments[index], opening, ")"),
                None => self.visit_argument(argument),
            }
        }
    }

    fn visit_import_expression(&mut self, import: &ImportExpression<'a>) {
        self.wrap(&import.source, "__yb.module(", &format!(",{})", quoted(self.script.url.as_str())));
    }

    fn visit_import_declaration(&mut self, import: &ImportDeclaration<'a>) {
        self.specifier(&import.source);
    }

    fn visit_export_from_declaration(&mut self, export: &ExportFromDeclaration<'a>) {
        self.specifier(&export.source);
    }

    fn visit_export_all_declaration(&mut self, export: &ExportAllDeclaration<'a>) {
        self.specifier(&export.source);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(kind: ScriptKind, source: &str) -> Option<String> {
        Script { url: "http://c.test/js/a.js".parse().unwrap(), date: "2019".into(), kind, source: source.into() }
            .rewritten()
            .unwrap()
            .as_deref()
            .map(String::from)
    }

    #[test]
    fn only_expressions_are_wrapped() {
        for (source, expected) in [
            (
                "const top = location.host; function f(location) {}",
                "const top = __yb(location).host; function f(location) {}",
            ),
            ("location = top.location", "location =  __yb.to(location, __yb.on(__yb(top)).location)"),
            ("return(a).top", "return __yb.on((a)).top"),
            ("a?.b.location; w['location'] = 1", " __yb.on(a?.b)?.location;  __yb.on(w)['location'] = 1"),
            (
                "x = {location, top: 1}; let {location: l} = self",
                "x = {location:__yb(location), top: 1}; let {location: l} =  __yb.on(self)",
            ),
            ("new top.Date(new Date)", "new  (__yb(top).Date)(new Date)"),
            (
                "eval(a); a.eval(b); a.postMessage(b, c)",
                "eval( __yb.code(a));  __yb.on(a).eval(b); a.postMessage(b,  __yb.target(c))",
            ),
            ("(0, eval)(a); (eval)(b); e = eval", "(0, __yb(eval))(a); (eval)( __yb.code(b)); e = __yb(eval)"),
            (
                "import a from '../b.js'; import 'c'; import(d)",
                r#"import a from "/web/2019js_/http://c.test/b.js"; import 'c'; import( __yb.module(d,"http://c.test/js/a.js"))"#,
            ),
            (
                "export * from '/b.js'; import.meta.url",
                r#"export * from "/web/2019js_/http://c.test/b.js"; String("http://c.test/js/a.js")"#,
            ),
            ("<!--\nwith (a) top.x = 010\n//-->", "<!--\nwith (a) __yb(top).x = 010\n//-->"),
        ] {
            assert_eq!(rewritten(ScriptKind::Plain, source).unwrap(), expected);
        }
    }

    #[test]
    fn text_that_only_looks_like_a_reference_and_text_that_is_not_javascript_stay() {
        for source in [
            "'location' + /top/ // location",
            "typeof top; top++; ({top} = a); stop()",
            r#"{"top": 1}"#,
            "location = = 1",
        ] {
            assert_eq!(rewritten(ScriptKind::Plain, source), None, "{source}");
        }
    }

    #[test]
    fn a_worker_loads_the_client_and_stays_strict() {
        assert_eq!(
            rewritten(ScriptKind::Worker, "'use strict'\nf()").unwrap(),
            "'use strict';importScripts(\"/_yearbook/client.js\");\nf()"
        );
    }

    #[test]
    fn no_short_script_overflows_the_stack() {
        for piece in ["(", "[", "{", "!", "a=>", "`${", "new ", "a.b(", "({a:"] {
            for bytes in [super::super::MAX_INLINE_BYTES, super::super::MAX_IN_PROCESS_BYTES] {
                assert_eq!(
                    rewritten(ScriptKind::Plain, &format!("{}top,,", piece.repeat((bytes - 5) / piece.len()))),
                    None
                );
            }
        }
    }
}
