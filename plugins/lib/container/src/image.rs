//! Image names, as container runtimes read them.

const DEFAULT_REGISTRY: &str = "docker.io";

/// An image's name in its parts, with Docker's defaults filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub registry: String,
    pub repository: String,
    /// Empty if the name has a digest and no tag.
    pub tag: String,
    /// Such as `sha256:…`, or empty.
    pub digest: String,
}

impl Image {
    /// Splits any text. [`is_valid`](Self::is_valid) tells whether a runtime would take it.
    pub fn split(text: &str) -> Self {
        let (name, digest) = text.split_once('@').unwrap_or((text, ""));
        let (registry, rest) = match name.split_once('/') {
            Some((host, rest)) if is_host(host) => (registry(host), rest),
            _ => (DEFAULT_REGISTRY.into(), name),
        };
        let default_tag = if text.contains('@') { "" } else { "latest" };
        let (path, tag) = rest.rsplit_once(':').unwrap_or((rest, default_tag));
        let is_official = registry == DEFAULT_REGISTRY && !path.contains('/');
        let repository = if is_official { format!("library/{path}") } else { path.into() };
        Self { registry, repository, tag: tag.into(), digest: digest.into() }
    }

    pub fn is_valid(&self) -> bool {
        let is_host = is_made_of(&self.registry, ".-:[]");
        let has_version = !self.tag.is_empty() || !self.digest.is_empty();
        let is_tag = self.tag.len() <= 128 && is_made_of(&self.tag, "_.-") && !self.tag.starts_with(['.', '-']);
        is_host && self.repository.split('/').all(is_path_segment) && has_version && is_tag && is_digest(&self.digest)
    }
}

/// One spelling for each registry.
pub fn registry(host: &str) -> String {
    let host = host.to_ascii_lowercase();
    let is_docker_hub = host.strip_prefix("index.").or(host.strip_prefix("registry-1.")) == Some(DEFAULT_REGISTRY);
    if is_docker_hub { DEFAULT_REGISTRY.into() } else { host }
}

/// The first segment of a name is a host only if it looks like one.
pub fn is_host(segment: &str) -> bool {
    segment.contains(['.', ':']) || segment == "localhost"
}

pub fn is_path_segment(segment: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    segment.starts_with(is_edge)
        && segment.ends_with(is_edge)
        && segment.chars().all(|c| is_edge(c) || "._-".contains(c))
}

fn is_digest(digest: &str) -> bool {
    let is_hash = |hash: &str| hash.len() >= 32 && hash.bytes().all(|b| b.is_ascii_hexdigit());
    digest.is_empty() || digest.split_once(':').is_some_and(|(method, hash)| !method.is_empty() && is_hash(hash))
}

fn is_made_of(text: &str, marks: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

#[cfg(test)]
mod tests {
    use super::Image;

    const DIGEST: &str = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

    #[test]
    fn names_are_read_as_runtimes_read_them() {
        for (text, parts) in [
            ("nginx".into(), ["docker.io", "library/nginx", "latest", ""]),
            ("team/a:1.0".into(), ["docker.io", "team/a", "1.0", ""]),
            ("index.docker.io/nginx:1".into(), ["docker.io", "library/nginx", "1", ""]),
            ("Registry.Example:5000/a/b".into(), ["registry.example:5000", "a/b", "latest", ""]),
            ("localhost/a".into(), ["localhost", "a", "latest", ""]),
            ("localhost:5000".into(), ["docker.io", "library/localhost", "5000", ""]),
            (format!("r.example/a@{DIGEST}"), ["r.example", "a", "", DIGEST]),
            (format!("a:1@{DIGEST}"), ["docker.io", "library/a", "1", DIGEST]),
        ] {
            let image = Image::split(&text);
            assert_eq!([&image.registry, &image.repository, &image.tag, &image.digest], parts, "{text}");
            assert!(image.is_valid(), "{text}");
        }
    }

    #[test]
    fn what_no_runtime_pulls_is_invalid() {
        for text in ["", "a b", "Nginx", "a:", "a@", "a@sha256:1", "a//b", "https://r.example/a", "a:-1", "a:b:c"] {
            assert!(!Image::split(text).is_valid(), "{text}");
        }
    }
}
