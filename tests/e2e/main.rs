//! Runs the built binary as a user would: offline, and against a real control plane.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod cluster {
    mod admission;
    mod authoring;
    mod cel;
    mod conformance;
    mod connections;
    mod defaults;
    mod diff;
    mod doctor;
    mod drift;
    mod errors;
    mod examples;
    mod explain;
    mod failures;
    mod fairness;
    mod gate;
    mod gitops;
    mod history;
    mod install;
    mod installation;
    mod kinds;
    mod leadership;
    mod leftovers;
    mod lookups;
    mod main_path;
    mod merge;
    mod mesh;
    mod monitoring;
    mod ownership;
    mod parts;
    mod pod_security;
    mod policy;
    mod proof;
    mod quiet;
    mod random;
    mod reload;
    mod restore;
    mod revisions;
    mod rollout;
    mod saved_state;
    mod signing;
    mod staging;
    mod status;
    mod takeover;
    mod triggers;
    mod unseen;
    mod upgrade;
    mod validation;
    mod way_back;
}
mod drawing;
mod offline {
    mod chart;
    mod checks;
    mod containment;
    mod explain;
    mod families;
    mod golden;
    mod input;
    mod krm;
    mod layout;
    mod mesh_command;
    mod package;
    mod policy;
    mod prepare_step;
    mod projects;
    mod registries;
    mod render;
    mod script;
    mod standards;
    mod tutorial;
    mod variables;
}
mod support;
