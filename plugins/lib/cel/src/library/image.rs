//! `image`, which takes an image's name apart.

use cel::{
    Env, add_member_overload, add_overload,
    common::types::{CelBool, CelString},
};
use fnsmith_container::image;

use super::call::{Added, Outcome, failure, text};
use crate::opaque::opaque;

#[derive(Clone, Debug, PartialEq)]
struct Image(image::Image);

opaque!(Image, "fnsmith.Image");

pub(super) fn add(env: &mut Env) -> Added {
    add_overload!(env, fn parse: (CelString) -> Result<Image>, name = "image")?;
    add_overload!(env, fn is_image: (CelString) -> CelBool)?;
    add_member_overload!(env, fn registry: (Image) -> CelString)?;
    add_member_overload!(env, fn repository: (Image) -> CelString)?;
    add_member_overload!(env, fn tag: (Image) -> CelString)?;
    add_member_overload!(env, fn digest: (Image) -> CelString)?;
    add_member_overload!(env, fn suffix: (Image) -> CelString)
}

fn parse(name: &CelString<'_>) -> Outcome<Image> {
    let parts = image::Image::split(name.inner());
    if parts.is_valid() { Ok(Image(parts)) } else { Err(failure(format!("`{}` is no image name", name.inner()))) }
}

fn is_image(name: &CelString<'_>) -> CelBool {
    parse(name).is_ok().into()
}

fn registry(image: &Image) -> CelString<'static> {
    text(&image.0.registry)
}

fn repository(image: &Image) -> CelString<'static> {
    text(&image.0.repository)
}

fn tag(image: &Image) -> CelString<'static> {
    text(&image.0.tag)
}

fn digest(image: &Image) -> CelString<'static> {
    text(&image.0.digest)
}

/// All that follows the repository, so that a rewritten name keeps its tag and its digest.
fn suffix(Image(image): &Image) -> CelString<'static> {
    let parts = [(':', &image.tag), ('@', &image.digest)].into_iter().filter(|(_, part)| !part.is_empty());
    text(parts.map(|(mark, part)| format!("{mark}{part}")).collect::<String>())
}
