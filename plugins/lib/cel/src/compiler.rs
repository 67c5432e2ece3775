//! Checks expressions at load, and gives them their saved form.

use cel::IdedExpr;
use fnsmith_sdk::{Diagnostic, Result, Review, Subject};

use crate::{
    expression::{Compiled, Expression, Program},
    library::{ENV, has_function},
    literals, mixups,
    reads::{self, Subjects},
    rewrite,
    tree::{self, Op},
    usage::Usage,
    variables::{self, Definitions, Variable},
};

/// Compiles the expressions of one config.
pub struct Compiler {
    /// What an expression may name, besides `variables`.
    names: &'static [&'static str],
    definitions: Definitions,
    /// What `object` and `resource` are, in the expressions that come next.
    subjects: Subjects,
    /// What those may not read, each with the reason: a name, or a field of one such as `a.b`.
    refused: Vec<(&'static str, &'static str)>,
    review: Review,
}

impl Compiler {
    pub fn new(names: &'static [&'static str], variables: &[Variable]) -> Result<Self> {
        let mut compiler = Self {
            names,
            definitions: Definitions::default(),
            subjects: Subjects { object: Subject::Function, resource: Subject::Resource },
            refused: Vec::new(),
            review: Review::default(),
        };
        compiler.define(variables, "variables")?;
        Ok(compiler)
    }

    /// Puts `variables`, which are at the place `at` of the config, in the place of those before.
    pub fn define(&mut self, variables: &[Variable], at: &str) -> Result<()> {
        self.definitions = Definitions::default();
        for (index, Variable { name, expression }) in variables.iter().enumerate() {
            self.definitions.check_name(name).map_err(|error| error.at(format!("{at}[{index}].name")))?;
            let at = format!("{at}[{index}].expression");
            let tree = self.parse(expression).map_err(|error| error.at(&*at))?;
            self.compile_parsed(expression, tree.clone(), &at)?;
            self.definitions.add(name, tree)?;
        }
        Ok(())
    }

    pub fn set_object(&mut self, object: Subject) {
        self.subjects.object = object;
    }

    pub fn set_resource(&mut self, resource: Subject) {
        self.subjects.resource = resource;
    }

    /// Refuses these names and fields from now on, each for its reason.
    pub fn set_refused(&mut self, refused: &[(&'static str, &'static str)]) {
        self.refused = refused.into();
    }

    /// What is doubtful in the expressions so far, and which fields they read.
    pub fn review(self) -> Review {
        self.review
    }

    /// Parses `expression`, which is at the place `at` of the config, and checks all that it names.
    pub fn compile(&mut self, expression: &mut Expression, at: &str) -> Result<()> {
        let Expression::Source(source) = expression else { return Ok(()) };
        let tree = self.parse(source.trim()).map_err(|error| error.at(at))?;
        *expression = Expression::Compiled(self.compile_parsed(source, tree, at)?);
        Ok(())
    }

    fn compile_parsed(&mut self, source: &str, tree: IdedExpr, at: &str) -> Result<Compiled> {
        let source = source.trim().to_owned();
        let quoting = |mut finding: Diagnostic| {
            finding.message = format!("{}, in `{source}`", finding.message);
            finding.at(at)
        };
        let (program, warnings) = self.check(tree, at).map_err(quoting)?;
        self.review.warnings.extend(warnings.into_iter().map(quoting));
        Ok(Compiled::new(source, &program))
    }

    fn parse(&self, source: &str) -> Result<IdedExpr> {
        let mut tree = ENV.parser().enable_ident_escape_syntax(true).parse(source).map_err(|errors| {
            let first =
                errors.errors.first().map(|error| format!(" at {}:{}: {}", error.pos.0, error.pos.1, error.msg));
            Diagnostic::error(format!("the CEL expression `{}` is invalid{}", source.trim(), first.unwrap_or_default()))
        })?;
        rewrite::join_dotted_names(&mut tree, &ENV);
        Ok(tree)
    }

    fn check(&mut self, tree: IdedExpr, at: &str) -> Result<(Program, Vec<Diagnostic>)> {
        if let Some((name, why)) = self.refused.iter().find(|(name, _)| reads::names(&tree, name)) {
            return Err(Diagnostic::error(format!("`{name}` cannot be used")).help(*why));
        }
        let mut warnings = literals::check(&tree, &ENV)?;
        let mut tree = self.definitions.enclose(tree)?;
        let found = reads::find(&tree, &self.subjects, at);
        warnings.extend(found.warnings);
        warnings.extend(mixups::find(&tree, self.names));
        self.review.reads.extend(found.reads);

        let mut used = Vec::new();
        for (name, usage) in Usage::of(&tree).parts {
            if self.names.contains(&name.as_str()) {
                used.push((name, usage));
            } else if variables::slot(&name).is_none() && ENV.types().find_type(&name).is_none() {
                return Err(self.no_variable(&name));
            }
        }
        rewrite::correct(&mut tree);
        let ops = tree::flatten(&tree)?;
        ops.iter().try_for_each(check_function)?;
        Ok((Program { ops, used }, warnings))
    }

    fn no_variable(&self, name: &str) -> Diagnostic {
        let prefix = format!("{name}.");
        match ["cel.", "format.", "lists.", "math.", "optional.", "sets.", "strings.", "base64."].contains(&&*prefix) {
            true => Diagnostic::error(format!("`{name}` has no such function")).help("check its spelling"),
            false => Diagnostic::error(format!("`{name}` is no variable"))
                .help(format!("use {} or variables", self.names.join(", "))),
        }
    }
}

fn check_function(op: &Op) -> Result<()> {
    let Op::Call(name, is_method, _) = op else { return Ok(()) };
    let is_operator = !name.starts_with(char::is_alphabetic) || name == variables::BLOCK;
    if is_operator || has_function(name, *is_method) {
        return Ok(());
    }
    let help = match (has_function(name, !is_method), is_method) {
        (false, _) => "check its spelling".into(),
        (true, true) => format!("write `{name}(VALUE)`"),
        (true, false) => format!("write `VALUE.{name}()`"),
    };
    Err(Diagnostic::error(format!("`{name}` is no function")).help(help))
}
