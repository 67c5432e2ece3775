//! Runs the built binary as a user would: offline, and against a real control plane.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod cluster {
    mod authoring;
    mod diff;
    mod drift;
    mod examples;
    mod failures;
    mod leadership;
    mod main_path;
    mod ownership;
    mod quiet;
    mod random;
}
mod offline {
    mod checks;
    mod containment;
    mod explain;
    mod input;
    mod krm;
    mod render;
}
mod support;
