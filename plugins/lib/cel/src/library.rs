//! The functions of CEL, in groups. Registering them takes longer than most evaluations, so an expression
//! names the groups that it needs.

mod call;
mod format;
mod image;
mod key_order;
mod lists;
mod lookup;
mod optionals;
mod quantities;
mod regex;
mod semver;
mod time;
mod url;

use std::sync::Arc;

use cel::{Env, ExecutionError, extensions};
use serde::{Deserialize, Serialize};

pub(crate) use self::{
    key_order::IN_KEY_ORDER,
    lookup::{Answers, Wanted},
    optionals::{IS_NONE, UNWRAPPED},
    regex::compile as compile_pattern,
    time::{IN_ASCII, IN_UTC},
};

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub(crate) enum Library {
    Standard,
    Bindings,
    Comprehensions,
    Encoders,
    Format,
    Image,
    KeyOrder,
    KubernetesLists,
    Lists,
    Lookup,
    Math,
    Network,
    Optionals,
    Quantities,
    Regex,
    Semver,
    Sets,
    Strings,
    Time,
    Url,
}

impl Library {
    const ALL: [Self; 20] = [
        Self::Standard,
        Self::Bindings,
        Self::Comprehensions,
        Self::Encoders,
        Self::Format,
        Self::Image,
        Self::KeyOrder,
        Self::KubernetesLists,
        Self::Lists,
        Self::Lookup,
        Self::Math,
        Self::Network,
        Self::Optionals,
        Self::Quantities,
        Self::Regex,
        Self::Semver,
        Self::Sets,
        Self::Strings,
        Self::Time,
        Self::Url,
    ];

    pub(crate) fn add_to(self, env: &mut Env, answers: &Answers) {
        let added = match self {
            Self::Standard => {
                *env = std::mem::take(env).with_stdlib();
                Ok(())
            }
            Self::Bindings => extensions::bindings(env),
            Self::Comprehensions => extensions::two_var_comprehensions(env),
            Self::Encoders => extensions::encoders(env),
            Self::Format => format::add(env),
            Self::Image => image::add(env),
            Self::KeyOrder => key_order::add(env),
            Self::KubernetesLists => lists::add(env),
            Self::Lists => extensions::lists(env),
            Self::Lookup => lookup::add(env, answers),
            Self::Math => extensions::math(env),
            Self::Network => extensions::network(env),
            Self::Optionals => optionals::add(env),
            Self::Quantities => quantities::add(env),
            Self::Regex => regex::add(env),
            Self::Semver => semver::add(env),
            Self::Sets => extensions::sets(env),
            Self::Strings => extensions::strings(env),
            Self::Time => time::add(env),
            Self::Url => url::add(env),
        };
        added.expect("no two libraries have the same function for the same types");
    }
}

/// Tells at load which library has what.
pub(crate) struct Libraries {
    /// All of them together.
    pub(crate) whole: Arc<Env>,
    each: Vec<(Library, Env)>,
}

impl Libraries {
    pub(crate) fn new() -> Self {
        let (mut whole, answers) = (Env::stdlib(), Answers::default());
        let each = Library::ALL.map(|library| {
            let mut alone = Env::default();
            library.add_to(&mut alone, &answers);
            library.add_to(&mut whole, &answers);
            (library, alone)
        });
        Self { whole: whole.into(), each: each.into() }
    }

    pub(crate) fn of_type(&self, name: &str) -> Option<Library> {
        self.each.iter().find(|(_, env)| env.types().find_type(name).is_some()).map(|(library, _)| *library)
    }

    pub(crate) fn of_function(&self, name: &str, is_method: bool) -> Vec<Library> {
        if name == "cel.@block" {
            return vec![Library::Bindings];
        }
        let has_it = |env: &Env| {
            let mut overloads = env.function(name).into_iter().flat_map(|function| function.overloads());
            overloads.any(|overload| overload.is_member_function() == is_method)
        };
        let mut libraries: Vec<_> =
            self.each.iter().filter(|(_, env)| has_it(env)).map(|(library, _)| *library).collect();
        // Another library adds to a standard function only for a type of its own, which its own functions make.
        if libraries.first() == Some(&Library::Standard) {
            libraries.truncate(1);
        }
        libraries
    }
}

/// An error in words. Those of our own functions stand without the function's name.
pub(crate) fn cause(error: &ExecutionError) -> String {
    match error {
        ExecutionError::FunctionError { function, message } if function.is_empty() => message.clone(),
        other => other.to_string(),
    }
}
