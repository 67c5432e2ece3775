//! The functions of CEL, in groups.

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

use std::sync::{Arc, LazyLock};

use cel::{Env, ExecutionError, extensions};

pub(crate) use self::{
    key_order::IN_KEY_ORDER,
    lookup::{Answers, Wanted},
    optionals::{IS_NONE, UNWRAPPED},
    regex::compile as compile_pattern,
    time::{IN_ASCII, IN_UTC},
};

/// Registering the functions takes longer than most calls, so a plugin's snapshot should hold this.
pub(crate) static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let libraries: [fn(&mut Env) -> call::Added; 19] = [
        extensions::bindings,
        extensions::two_var_comprehensions,
        extensions::encoders,
        format::add,
        image::add,
        key_order::add,
        lists::add,
        extensions::lists,
        lookup::add,
        extensions::math,
        extensions::network,
        optionals::add,
        quantities::add,
        regex::add,
        semver::add,
        extensions::sets,
        extensions::strings,
        time::add,
        url::add,
    ];
    let mut env = Env::stdlib();
    for add in libraries {
        add(&mut env).expect("no two libraries have the same function for the same types");
    }
    env.into()
});

/// Makes all functions ready. A plugin calls it in `describe`, after which the build takes its snapshot.
pub fn start() {
    LazyLock::force(&ENV);
}

pub(crate) fn has_function(name: &str, is_method: bool) -> bool {
    let mut overloads = ENV.function(name).into_iter().flat_map(|function| function.overloads());
    overloads.any(|overload| overload.is_member_function() == is_method)
}

/// An error in words. Those of our own functions stand without the function's name.
pub(crate) fn cause(error: &ExecutionError) -> String {
    match error {
        ExecutionError::FunctionError { function, message } if function.is_empty() => message.clone(),
        other => other.to_string(),
    }
}
