//! Renders a Function, with its lookups answered from the watch caches.

use std::sync::Arc;

use fnsmith_cluster::{
    ApiError, KEY_SECRET,
    cache::{Watch, WatchState},
};
use fnsmith_object::{ObjectRef, Reason};
use fnsmith_pipeline::{Pipeline, Rendered, Resolver};
use fnsmith_plan::reload;
use fnsmith_sandbox::Answer;
use fnsmith_sdk::{Diagnostic, LookedUp};
use parking_lot::Mutex;

use crate::{
    answers::{Answers, Looked, Used, Version},
    compute::try_compute,
    function::Function,
    interests::Interests,
    queue::Key,
    recall::Recall,
    revision_key::{KeyKeeper, KeyState},
    watches::Watches,
};

/// Versions to answer with, in the place of those that the Function has.
pub(crate) type Choices = Vec<(Looked, Arc<Version>)>;

/// A render, and the answers that it got.
#[derive(Default)]
pub(crate) struct Answered {
    pub(crate) rendered: Rendered,
    pub(crate) used: Vec<Used>,
}

impl Answered {
    /// The render as it is to be applied: an object that has changed since restarts no pod.
    pub(crate) fn held(mut self) -> Self {
        let is_outdated =
            |used: &&Used| used.newer.as_ref().is_some_and(|newer| newer.content != used.pin.version.content);
        for used in self.used.iter().filter(is_outdated) {
            reload::hold(&mut self.rendered.resources, &used.object);
        }
        self
    }

    /// The lookups that found something.
    pub(crate) fn found(&self) -> Vec<LookedUp> {
        let looked_up = |used: &Used| {
            let mut found = LookedUp::default();
            let ObjectRef { api_version, kind, namespace, name } = ObjectRef::clone(&used.object);
            (found.api_version, found.kind, found.namespace, found.name) = (api_version, kind, namespace, name);
            found.generation = used.pin.version.generation;
            found
        };
        self.used.iter().filter(|used| used.pin.version.json.is_some()).map(looked_up).collect()
    }
}

#[derive(Clone)]
pub(crate) struct Renderer {
    pub(crate) watches: Arc<Watches>,
    pub(crate) interests: Arc<Interests>,
    pub(crate) answers: Arc<Answers>,
    pub(crate) key: Arc<KeyKeeper>,
    pub(crate) recall: Arc<Recall>,
}

/// Whom a render is for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// The Function then counts as a reader of what it looks up.
    Deploy,
    Compare,
}

impl Renderer {
    /// For a worker. It fails if a lookup cannot be answered now.
    pub(crate) async fn render_to_deploy(
        &self,
        pipeline: &Arc<Pipeline>,
        function: &Function,
    ) -> Result<Answered, ApiError> {
        let mut answered = self.healed(pipeline, function, Vec::new(), Purpose::Deploy).await?;
        let mut unknown = reload::unknown(&answered.rendered.resources);
        if !unknown.is_empty() && self.watches.config.secret_access && self.key.ask_again().await? {
            answered = self.healed(pipeline, function, Vec::new(), Purpose::Deploy).await?;
            unknown = reload::unknown(&answered.rendered.resources);
        }
        let rendered = &mut answered.rendered;
        rendered.findings.extend(self.no_reload(&unknown).map(Into::into));
        self.answers.rendered(&function.key, &rendered.lookups, rendered.is_refused());
        Ok(answered.held())
    }

    /// What a worker would apply.
    pub(crate) async fn render(&self, pipeline: &Arc<Pipeline>, function: &Function) -> Result<Rendered, ApiError> {
        Ok(self.render_with(pipeline, function, Vec::new()).await?.held().rendered)
    }

    /// What `choices` would make of the Function.
    pub(crate) async fn render_with(
        &self,
        pipeline: &Arc<Pipeline>,
        function: &Function,
        choices: Choices,
    ) -> Result<Answered, ApiError> {
        self.healed(pipeline, function, choices, Purpose::Compare).await
    }

    /// Answers as the Function's renders are answered.
    pub(crate) fn resolver(&self, function: &Key) -> impl Resolver + use<> {
        Lookups::new(self, function, Vec::new(), Purpose::Compare)
    }

    /// A Function that is refused has nothing to gain by waiting. It gets the newer versions that it needs to work.
    async fn healed(
        &self,
        pipeline: &Arc<Pipeline>,
        function: &Function,
        choices: Choices,
        purpose: Purpose,
    ) -> Result<Answered, ApiError> {
        let first = self.once(pipeline, function, choices.clone(), purpose).await?;
        let newer = |used: &Used| Some((used.object.clone(), used.newer.clone()?));
        let mut cures: Choices = first.used.iter().filter_map(newer).collect();
        if !first.rendered.is_refused() || first.rendered.transient || cures.is_empty() {
            return Ok(first);
        }
        let with = |cures: &Choices| self.once(pipeline, function, [cures.clone(), choices.clone()].concat(), purpose);
        let mut healed = with(&cures).await?;
        if healed.rendered.is_refused() {
            return Ok(first);
        }
        // One that it does not need may be halted.
        let doubtful = if cures.len() > 1 { cures.len() } else { 0 };
        for index in (0..doubtful).rev() {
            let spared = cures.remove(index);
            match with(&cures).await? {
                without if without.rendered.is_refused() => cures.insert(index, spared),
                without => healed = without,
            }
        }
        Ok(healed)
    }

    async fn once(
        &self,
        pipeline: &Arc<Pipeline>,
        function: &Function,
        choices: Choices,
        purpose: Purpose,
    ) -> Result<Answered, ApiError> {
        loop {
            let lookups = Arc::new(Lookups::new(self, &function.key, choices.clone(), purpose));
            let resolver: Arc<dyn Resolver> = lookups.clone();
            let (pipeline, input) = (pipeline.clone(), function.input.clone());
            let (recall, key, content) = (self.recall.clone(), function.key.clone(), function.content_hash);
            let render =
                move || recall.with(&key, content, |calls| pipeline.render_recalling(&input, &resolver, calls));
            let rendered = try_compute(render).await;
            let Asked { used, loading, lacks_key, lost } = std::mem::take(&mut *lookups.asked.lock());
            if loading.is_empty() && !lacks_key {
                let mut rendered =
                    rendered.unwrap_or_else(|error| Rendered::failed(format!("rendering failed: {error}")));
                if let Some(why) = lost.filter(|_| !rendered.is_refused()) {
                    rendered.refuse(Diagnostic::error(why).reason(&Reason::LookupDenied.to_string()).into());
                }
                return Ok(Answered { rendered, used });
            }
            if lacks_key {
                self.key.load().await?;
            }
            for watch in loading {
                if watch.settled().await == WatchState::Failing {
                    return Err(watch.failure());
                }
            }
        }
    }

    /// The warning for Secrets whose revision cannot be told.
    fn no_reload(&self, secrets: &[String]) -> Option<Diagnostic> {
        let why = match self.key.state() {
            _ if secrets.is_empty() => return None,
            _ if !self.watches.config.secret_access => "the operator runs with --no-secret-access".into(),
            KeyState::Refused { why, .. } => format!("the operator cannot use its Secret `{KEY_SECRET}`: {why}"),
            _ => "a plugin makes it".into(),
        };
        Some(Diagnostic::warning(format!("a change to `{}` restarts no pod, since {why}", secrets.join("`, `"))))
    }
}

/// The lookups of one render.
struct Lookups {
    renderer: Renderer,
    function: Key,
    choices: Choices,
    purpose: Purpose,
    asked: Mutex<Asked>,
}

#[derive(Default)]
struct Asked {
    used: Vec<Used>,
    /// A plugin cannot wait for these, so its result is dropped and it runs again once they are there.
    loading: Vec<Arc<Watch>>,
    lacks_key: bool,
    /// Why an object that the Function has cannot be read any more. A plugin that did without it would change all its
    /// readers at once.
    lost: Option<String>,
}

impl Lookups {
    fn new(renderer: &Renderer, function: &Key, choices: Choices, purpose: Purpose) -> Self {
        Self { renderer: renderer.clone(), function: function.clone(), choices, purpose, asked: Mutex::default() }
    }

    /// For a watch that works, or whose kind is not served.
    fn answer(&self, wanted: &ObjectRef, watch: &Watch) -> Answer {
        let mut asked = self.asked.lock();
        // All steps of one render see the same.
        if let Some(used) = asked.used.iter().find(|used| *used.object == *wanted) {
            return used.pin.version.answer();
        }
        let key = match wanted.is_secret().then(|| self.renderer.key.state()) {
            Some(KeyState::Unread) => {
                asked.lacks_key = true;
                return Answer::Unknown;
            }
            Some(KeyState::Known(key)) => Some(key),
            Some(KeyState::Refused { .. }) | None => None,
        };
        let mut used = self.renderer.answers.answer(&self.function, wanted, watch, key.as_deref());
        if let Some((_, chosen)) = self.choices.iter().find(|(object, _)| **object == *wanted) {
            let live = used.newer.take().unwrap_or(used.pin.version);
            used.newer = (live.id != chosen.id).then_some(live);
            used.pin.version = chosen.clone();
        }
        let answer = used.pin.version.answer();
        asked.used.push(used);
        answer
    }
}

impl Resolver for Lookups {
    fn resolve(&self, wanted: &ObjectRef) -> Answer {
        let Renderer { watches, interests, answers, .. } = &self.renderer;
        if wanted.is_secret() && !watches.config.secret_access {
            return Answer::Unknown;
        }
        interests.add(&self.function, wanted.key());
        if self.purpose == Purpose::Deploy {
            answers.add_reader(&self.function, wanted);
        }
        let watch = watches.for_lookup(wanted);
        match watch.state() {
            WatchState::Ready(_) | WatchState::Missing => self.answer(wanted, &watch),
            WatchState::Forbidden(why) => {
                watch.want();
                let why = format!("the operator cannot look up {wanted}: {why}; grant it list and watch");
                if answers.version_for(&wanted.clone().into(), &self.function).is_some_and(|had| had.json.is_some()) {
                    self.asked.lock().lost = Some(why.clone());
                }
                Answer::Denied(why)
            }
            WatchState::Loading | WatchState::Failing => {
                self.asked.lock().loading.push(watch);
                Answer::Unknown
            }
        }
    }
}
