//! Builds the operator's parts, and gives each the others that it uses.

use std::sync::Arc;

use fnsmith_cluster::{
    Api, Lease,
    cache::{Cache, Notice},
};
use fnsmith_pipeline::Host;
use fnsmith_plan::Schedule;
use tokio::sync::{mpsc, watch};

use crate::{
    accepted::AcceptedStore,
    answers::Answers,
    config::Config,
    dispatch::Dispatcher,
    events::{Events, Resender},
    forecaster::Forecaster,
    interests::Interests,
    kinds::Kinds,
    memory::Memories,
    metrics::Metrics,
    modules::Modules,
    plugins::PluginLoader,
    queue::Queue,
    reconcile::{Reconciler, apply::Applier, converge::Converger, health::Examiner, hold::Holder, status::Reporter},
    renderer::Renderer,
    revision_key::KeyKeeper,
    rollout::{context::Context, placement::Placements, preflight::Preflight, store::Store, takeovers::Takeovers},
    server::Server,
    signals::Signals,
    watches::Watches,
    writer::Writer,
};

pub(crate) struct Parts {
    pub(crate) kinds: Arc<Kinds>,
    pub(crate) notices: mpsc::UnboundedReceiver<Notice>,
    pub(crate) dispatcher: Dispatcher,
    pub(crate) resender: Resender,
    pub(crate) server: Server,
    pub(crate) plugin_loader: PluginLoader,
    pub(crate) reconciler: Arc<Reconciler>,
    pub(crate) rollout: Arc<Context>,
}

pub(crate) fn wire(
    config: &Arc<Config>,
    api: &Api,
    lease: &Arc<Lease>,
    host: &Arc<Host>,
    metrics: &Arc<Metrics>,
) -> Parts {
    // What the tasks share.
    let queue = Arc::new(Queue::new(Schedule::new(config.workers, config.watch_namespaces.len() == 1)));
    let signals = Arc::new(Signals::default());
    let interests = Arc::new(Interests::default());
    let memories = Arc::new(Memories::default());
    let takeovers = Arc::new(Takeovers::new(signals.clone()));
    let (latest, plugins) = watch::channel(None);

    // Reading the cluster.
    let (sender, notices) = mpsc::unbounded_channel();
    let cache = Cache::new(api.clone(), &config.identity(), config.selector.clone(), sender);
    let watches = Arc::new(Watches { cache, config: config.clone() });
    let kinds = Arc::new(Kinds::new(api.clone(), watches.clone(), host.allowed.clone()));
    let placements = Arc::new(Placements::new(watches.clone(), signals.clone()));
    let answers = Arc::new(Answers::new(watches.clone(), placements.clone(), signals.clone(), queue.clone()));
    let forecaster = Forecaster { api: api.clone(), watches: watches.clone(), interests: interests.clone() };

    // Writing to it.
    let writer = Writer { api: api.clone(), lease: lease.clone(), metrics: metrics.clone() };
    let (events, resender) = Events::new(writer.clone());
    let events = Arc::new(events);

    // The workers.
    let key = Arc::new(KeyKeeper::new(writer.clone(), &config.namespace));
    let renderer = Renderer {
        watches: watches.clone(),
        interests: interests.clone(),
        answers: answers.clone(),
        key,
        recall: Arc::default(),
    };
    let applier = Applier {
        writer: writer.clone(),
        watches: watches.clone(),
        events: events.clone(),
        queue: queue.clone(),
        metrics: metrics.clone(),
    };
    let converger = Converger {
        api: api.clone(),
        watches: watches.clone(),
        queue: queue.clone(),
        takeovers: takeovers.clone(),
        forecaster: forecaster.clone(),
        applier,
    };
    let store = AcceptedStore { watches: watches.clone(), writer: writer.clone() };
    let holder = Holder { store, allowed: host.allowed.clone() };
    let reporter = Reporter {
        examiner: Examiner { api: api.clone(), watches: watches.clone() },
        writer: writer.clone(),
        watches: watches.clone(),
        events: events.clone(),
        queue: queue.clone(),
        renderer: renderer.clone(),
    };
    let reconciler = Arc::new(Reconciler {
        watches: watches.clone(),
        interests: interests.clone(),
        memories: memories.clone(),
        placements: placements.clone(),
        takeovers: takeovers.clone(),
        queue: queue.clone(),
        metrics: metrics.clone(),
        writer: writer.clone(),
        renderer: renderer.clone(),
        converger,
        holder,
        reporter,
    });

    // The rollout.
    let preflight =
        Preflight { api: api.clone(), watches: watches.clone(), placements: placements.clone(), renderer, forecaster };
    let modules = Modules { api: api.clone(), config: config.clone(), host: host.clone() };
    let store = Store::new(writer.clone(), modules.clone(), kinds.clone(), watches.clone());
    let rollout = Arc::new(Context {
        watches: watches.clone(),
        queue: queue.clone(),
        signals: signals.clone(),
        placements: placements.clone(),
        answers,
        takeovers,
        accepted: AcceptedStore { watches: watches.clone(), writer: writer.clone() },
        events,
        metrics: metrics.clone(),
        plugins,
        preflight,
        store,
        writer,
    });

    // What runs on a standby too.
    let plugin_loader = PluginLoader {
        modules,
        host: host.clone(),
        watches: watches.clone(),
        kinds: kinds.clone(),
        placements: placements.clone(),
        signals: signals.clone(),
        metrics: metrics.clone(),
        latest,
    };
    let server = Server {
        metrics: metrics.clone(),
        signals: signals.clone(),
        lease: lease.clone(),
        queue: queue.clone(),
        memories,
        plugins: rollout.plugins.clone(),
        placements: placements.clone(),
    };
    let dispatcher = Dispatcher { watches, queue, interests, placements, signals, lease: lease.clone() };
    Parts { kinds, notices, dispatcher, resender, server, plugin_loader, reconciler, rollout }
}
