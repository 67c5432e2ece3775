//! Saved revisions in format 1, written by hand.

use base64::{Engine, prelude::BASE64_STANDARD};
use fnsmith_object::sha256;
use serde_json::{Value, json};

use super::{World, merged, object};

impl World {
    /// For the default shard. It gives the blob's digest.
    pub(crate) fn save_blob(&self, bytes: &[u8]) -> String {
        let (digest, part) = (sha256(bytes), BASE64_STANDARD.encode(fnsmith_pipeline::gzip(bytes).unwrap()));
        let content = json!({"metadata": {"labels": {"fnsmith.dev/blob": "fnsmith"}}, "data": {"parts": "1"}, "binaryData": {"part": part}});
        let name = format!("fnsmith-blob-{}-0", &digest[..20]);
        self.kubectl(&format!("delete configmap {name} -n {} --ignore-not-found", self.home));
        self.install(&object("v1", "ConfigMap", &name, content));
        digest
    }

    /// Makes these steps the last good revision of the default shard, with its rollouts paused.
    pub(crate) fn save_revision(&self, steps: &[Value]) {
        let unset = json!({"module": null, "pullSecret": null, "replaces": null, "order": null, "writes": null, "lookups": null, "config": null, "match": {"kinds": null, "namespaces": null, "selector": null}});
        let mut steps = steps.to_vec();
        for step in &mut steps {
            step["settings"] = merged(unset.clone(), step["settings"].take());
        }
        let manifest = json!({"format": 1, "steps": steps});
        let waves = json!({"healthy": 0, "inFlight": [], "waiting": 0});
        let state = json!({
            "format": 1, "phase": "complete", "candidatePhase": "complete", "message": "", "stable": self.save_blob(manifest.to_string().as_bytes()),
            "candidate": null, "inUse": [], "paused": true, "promoted": false, "waves": waves, "takeover": waves, "stuck": [], "denied": [], "observed": "", "command": "",
        });
        let content =
            json!({"metadata": {"labels": {"fnsmith.dev/rollout": "true"}}, "data": {"state.json": state.to_string()}});
        let state = merged(
            object("v1", "ConfigMap", "fnsmith-rollout", content),
            json!({"metadata": {"namespace": self.home}}),
        );
        self.cluster.kubectl("apply --server-side --force-conflicts -f -", &state.to_string()).ok();
    }
}
