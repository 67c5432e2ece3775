//! Makes a plugin of a core module, for languages whose compiler knows only WASI preview 1.

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::{Resolve, SourceMap};

use crate::Error;

/// `module` is a WASI reactor with every export of the world `configured-plugin`.
pub fn componentize(module: Vec<u8>) -> Result<Vec<u8>, Error> {
    encode(module).map_err(|error| Error::WrongWorld(format!("{error:#}")))
}

fn encode(mut module: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    let mut files = SourceMap::new();
    files.push_str("plugin.wit", include_str!("../../../wit/plugin.wit"));
    files.push_str("optional.wit", include_str!("../../../wit/optional.wit"));
    let mut resolve = Resolve::new();
    let package = resolve.push_group(files.parse().map_err(|(_, error)| error)?)?;
    let world = resolve.select_world(&[package], Some("configured-plugin"))?;
    embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    ComponentEncoder::default()
        .module(&module)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
        .validate(true)
        .encode()
}
