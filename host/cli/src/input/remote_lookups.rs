//! Plugins' lookups, answered from a cluster.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, OnceLock},
};

use fnsmith_builtins::CATALOGUE;
use fnsmith_cluster::{ApiError, RevisionKey};
use fnsmith_object::{Object, ObjectRef};
use fnsmith_pipeline::{Rendered, Resolver};
use fnsmith_plan::rollout::{StageName, Stages};
use fnsmith_sandbox::Answer;
use serde_json::{Value, json};

use super::{
    lookups::{Known, Lookups},
    remote::Remote,
};

/// The objects of which a rollout gives one Function a saved version, and not the live one.
pub(crate) type Pins = HashMap<ObjectRef, Answer>;

/// What an operator answers one Function's plugins.
pub(crate) struct OperatorView {
    pub(crate) lookups: Arc<RemoteLookups>,
    pub(crate) pins: Pins,
    pub(crate) reads_secrets: bool,
}

impl Resolver for OperatorView {
    fn resolve(&self, wanted: &ObjectRef) -> Answer {
        if wanted.is_secret() && !self.reads_secrets {
            return Answer::Unknown;
        }
        self.pins.get(wanted).cloned().unwrap_or_else(|| self.lookups.resolve(wanted))
    }
}

/// Each object is fetched once, and copies share what was fetched.
#[derive(Clone)]
pub(crate) struct RemoteLookups {
    remote: Remote,
    given: Option<Arc<Lookups>>,
    /// If not, `given` answers only what the user may not read.
    is_given_first: bool,
    /// Plugins are told that they cannot see an object which the user may not read, as they are offline.
    hides_denials: bool,
    /// Where the operator keeps its key, if Secrets are to have their revisions.
    key_namespace: Option<String>,
    key: Arc<OnceLock<Option<RevisionKey>>>,
    answers: Arc<Mutex<HashMap<ObjectRef, Known>>>,
    /// The errors that say nothing about the user's rights.
    failures: Arc<Mutex<HashMap<ObjectRef, ApiError>>>,
}

impl RemoteLookups {
    pub(crate) fn new(remote: &Remote) -> Self {
        Self {
            remote: remote.clone(),
            given: None,
            is_given_first: false,
            hides_denials: false,
            key_namespace: None,
            key: Arc::default(),
            answers: Arc::default(),
            failures: Arc::default(),
        }
    }

    /// An object that the user may not read is then taken to be as in `given`.
    pub(crate) fn or_else(self, given: Lookups) -> Self {
        Self { given: Some(given.into()), ..self }
    }

    /// For a command that can tell from the children whether a plugin has guessed right.
    pub(crate) fn hiding_denials(self) -> Self {
        Self { hides_denials: true, ..self }
    }

    /// A copy that answers from those objects first.
    pub(crate) fn given_first(&self) -> Self {
        Self { is_given_first: true, ..self.clone() }
    }

    pub(crate) fn is_given(&self, object: &ObjectRef) -> bool {
        self.given.as_ref().is_some_and(|given| given.find(object).is_some())
    }

    /// Gives Secrets the revisions that the operator in `namespace` would, if the user may read its key.
    pub(super) fn with_key_from(self, namespace: &str) -> Self {
        Self { key_namespace: Some(namespace.into()), ..self }
    }

    fn key(&self) -> Option<&RevisionKey> {
        let fetch = || {
            let request = RevisionKey::fetch_request(self.key_namespace.as_ref()?);
            RevisionKey::read(&self.remote.wait(self.remote.api.fetch(request)).ok()??)
        };
        self.key.get_or_init(fetch).as_ref()
    }

    /// A Namespace that the user may not read has no labels here, and is among the [denials](Self::denials).
    pub(crate) fn stage_of(&self, function: &Value, stages: &Stages) -> StageName {
        let namespace = stages.reads_namespaces().then(|| self.resolve(&ObjectRef::namespace(function.namespace())));
        let mut labels = json!({"kubernetes.io/metadata.name": function.namespace()});
        if let Some(Answer::Found(json)) = namespace {
            let namespace: Value = serde_json::from_str(&json).unwrap_or_default();
            namespace.labels().as_object().into_iter().flatten().for_each(|(key, value)| labels[key] = value.clone());
        }
        stages.of(function, &labels)
    }

    pub(crate) fn has_fetched(&self, object: &ObjectRef) -> bool {
        self.answers.lock().is_ok_and(|answers| answers.contains_key(object))
    }

    /// The error, if the server has failed at one of these lookups. A plugin takes that for a denial.
    pub(crate) fn failure(&self, lookups: &[ObjectRef]) -> Option<ApiError> {
        let failures = self.failures.lock().ok()?;
        lookups.iter().find_map(|wanted| failures.get(wanted).cloned())
    }

    /// Why a lookup that a render needs has got no answer, be it for want of rights. A renderer that goes on without
    /// an object of its own family does not need it.
    pub(crate) fn refusal(&self, rendered: &Rendered) -> Option<String> {
        let has_failed = rendered.is_refused() && !rendered.is_denied;
        let families = CATALOGUE.groups();
        let is_needed = |wanted: &&ObjectRef| has_failed || !families.contains(&wanted.group_kind().group);
        let answers = self.answers.lock().ok()?;
        rendered.lookups.iter().filter(is_needed).find_map(|wanted| denial(answers.get(wanted)?))
    }

    /// Why each lookup so far that has got no answer did not.
    pub(crate) fn denials(&self) -> BTreeSet<String> {
        self.denied().into_iter().filter(|(object, _)| !self.is_given(object)).map(|(_, why)| why).collect()
    }

    /// The objects so far for which a given one has stood in.
    pub(crate) fn stood_in_for(&self) -> BTreeSet<ObjectRef> {
        self.denied().into_iter().map(|(object, _)| object).filter(|object| self.is_given(object)).collect()
    }

    fn denied(&self) -> Vec<(ObjectRef, String)> {
        let Ok(answers) = self.answers.lock() else { return Vec::new() };
        answers.iter().filter_map(|(object, known)| Some((object.clone(), denial(known)?))).collect()
    }

    fn known(&self, wanted: &ObjectRef) -> Known {
        let given = || self.given.as_ref()?.find(wanted);
        if let Some(given) = self.is_given_first.then(given).flatten() {
            return given;
        }
        let fetched = self.answers.lock().ok().and_then(|answers| answers.get(wanted).cloned());
        let live = fetched.unwrap_or_else(|| self.fetch(wanted));
        denial(&live).and_then(|_| given()).unwrap_or(live)
    }

    fn fetch(&self, wanted: &ObjectRef) -> Known {
        let known = match self.remote.wait(self.remote.api.object(wanted)) {
            Ok(found) => found.map_or(Answer::Absent.into(), Known::found),
            // No object can have that name, and the operator's cache would not find one either.
            Err(ApiError::Invalid(_)) => Answer::Absent.into(),
            Err(error) => {
                if error.is_passing() {
                    let _ = self.failures.lock().map(|mut failures| failures.insert(wanted.clone(), error.clone()));
                }
                Answer::Denied(format!("cannot look up {wanted}: {error}")).into()
            }
        };
        let _ = self.answers.lock().map(|mut answers| answers.insert(wanted.clone(), known.clone()));
        known
    }
}

fn denial(known: &Known) -> Option<String> {
    if let Answer::Denied(why) = &known.answer { Some(why.clone()) } else { None }
}

impl Resolver for RemoteLookups {
    fn resolve(&self, wanted: &ObjectRef) -> Answer {
        match self.known(wanted) {
            Known { answer: Answer::Found(json), digest: Some(digest) } => {
                Answer::Found(self.key().map(|key| key.sign(&json, wanted, &digest)).unwrap_or(json))
            }
            Known { answer: Answer::Denied(_), .. } if self.hides_denials => Answer::Unknown,
            other => other.answer,
        }
    }
}
