//! The types of the WIT world.
#![allow(unsafe_code, unreachable_pub)]

wasmtime::component::bindgen!({ path: "../../wit", world: "plugin", imports: { default: trappable } });
