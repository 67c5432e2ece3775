//! Joins [`Plugin`](crate::Plugin) to the WIT world. Only `export!` refers to this module.

use std::marker::PhantomData;

use crate::{
    Diagnostic, Function, Lookup, Plugin, Reader, Resource, Result, Step,
    bindings::{
        Document, Guest, Outcome, Slot,
        fnsmith::plugin::host::{self, Answer},
    },
    parse,
    plugin::{prepare, read_json, restore, to_json},
    step::Context,
};

pub struct Adapter<P>(PhantomData<P>);

fn lookup([api_version, kind, namespace, name]: [&str; 4]) -> Result<Lookup> {
    match host::lookup(api_version, kind, namespace, name) {
        Answer::Found(json) => read_json(&json).map(Lookup::Found),
        Answer::Absent => Ok(Lookup::Absent),
        Answer::Unknown => Ok(Lookup::Unknown),
        Answer::Denied(why) => Err(Diagnostic::error(why).reason("LookupDenied")),
    }
}

impl<P: Plugin> Guest for Adapter<P> {
    fn describe() -> String {
        let mut description = P::describe();
        description.config_schema = schemars::schema_for!(P::Config).to_value();
        to_json(&description)
    }

    fn prepare(config: String) -> Result<Vec<u8>, String> {
        read_json(&config).and_then(|config| prepare::<P>(&config)).map_err(|error| to_json(&error))
    }

    fn describe_config(config: String) -> String {
        let config = read_json(&config).and_then(|config| parse(&config, ""));
        to_json(&config.map(P::review).unwrap_or_default())
    }

    fn run(prepared: Vec<u8>, function: String, resources: Vec<Document>, context: String) -> Outcome {
        let context = read_json(&context).unwrap_or_default();
        let context = Context { is_recheck: context["recheck"] == true, now: context["now"].as_str().map(Into::into) };
        let function = Function::received(function);
        let resources = (0..).zip(resources).map(|(index, doc)| Resource::received(index, doc.kind, doc.json));
        let (resources, report) =
            Step::run::<P>(context, &prepared, function, resources.collect(), Reader::new(lookup));
        // The instance ends with this call, so they need not be freed.
        let slots = resources.leak().iter_mut().map(|resource| match resource.origin {
            Some(index) => Slot::Unchanged(index),
            None => Slot::Written(resource.take_json()),
        });
        Outcome { resources: slots.collect(), report: to_json(&report) }
    }

    fn status(prepared: Vec<u8>, observed: String) -> Result<String, String> {
        let status = || P::status(&restore::<P>(&prepared)?, &parse(&read_json(&observed)?, "")?);
        status().map(|status| to_json(&status)).map_err(|error| to_json(&error))
    }
}
