//! The same cases for every language. The plugins are in `tests/plugins/conformance`, and each goes into a new project.

use fnsmith_object::text;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn rust() {
    conforms("rust", "src/lib.rs");
}

#[test]
fn go() {
    conforms("go", "main.go");
}

#[test]
fn python() {
    conforms("python", "app.py");
}

#[test]
fn script() {
    conforms("script", "plugin.js");
}

#[test]
fn typescript() {
    conforms("typescript", "plugin.ts");
}

fn conforms(language: &str, file: &str) {
    let subject = Subject::build(language, file);
    subject.refuses_a_wrong_config();
    subject.edits_workloads_and_keeps_unknown_fields();
    subject.tells_every_answer_to_a_lookup();
    subject.warns_and_denies();
    subject.adds_and_removes_resources();
    subject.crashes_with_the_line();
    subject.renders_a_kind_with_its_status(language);
}

/// The conformance plugin of one language, built once.
struct Subject {
    /// It has only plugin.yaml and any module, so that nothing is built again.
    built: Project,
    /// For a script, the config that holds it.
    script: Option<Value>,
    /// Such as `main.go:31`.
    crash: String,
}

impl Subject {
    fn build(language: &str, file: &str) -> Self {
        let project = Project::named("conformance", language);
        project.replace(file, &format!("tests/plugins/conformance/{language}/{file}"));
        let line = project.read(file).lines().position(|line| line.ends_with("the crash")).unwrap() + 1;
        let built = Project::new("config");
        let is_script = project.read("plugin.yaml").contains("builtin:script");
        let no_grant = ["looks up the kind `ConfigMap`", "add `lookups: [{apiVersion: v1, kind: ConfigMap}]`"];
        let script = if is_script {
            project.write("plugin.yaml", "module: builtin:script\nconfig: {values: {job: none}}");
            let packed = documents(&project.fnsmith("plugin pack").says(0, &no_grant).stdout);
            let mut config = documents(text(&packed[0]["data"]["plugin.yaml"]))[0]["config"].take();
            config["values"] = Value::Null;
            Some(config)
        } else {
            project.write("plugin.yaml", "config: {job: none}");
            project.fnsmith("plugin build").says(0, &no_grant);
            built.write("plugin.wasm", std::fs::read(project.dir.join("plugin.wasm")).unwrap());
            None
        };
        Self { built, script, crash: format!("{file}:{line}") }
    }

    /// Writes plugin.yaml, from `settings` as they would be for a module.
    fn configure(&self, mut settings: Value) {
        if let Some(mut config) = self.script.clone() {
            let exports = match text(&settings["config"]["job"]) {
                "render" => "export const role = 'render', kinds = [{apiVersion: 'example.com/v1', kind: 'WebApp'}];",
                "policy" => "export const role = 'policy';",
                _ => "",
            };
            config["source"] = format!("{}{exports}", text(&config["source"])).into();
            config["values"] = settings["config"].take();
            settings["config"] = config;
            settings["module"] = "builtin:script".into();
        }
        self.built.write("plugin.yaml", fnsmith_object::yaml::to_string(&settings));
    }

    /// Gives the resources, and the messages about them.
    fn render(&self, settings: Value, input: &[Value], others: &[Value]) -> (Vec<Value>, Vec<Value>) {
        self.configure(settings);
        self.built.write("others/all.yaml", stream(others));
        let others = if others.is_empty() { "" } else { "--plugins others" };
        let flags = "--diagnostics json --allow-kind example.com/Odd";
        let output = run(&mut self.built.command(&format!("render - --plugins . {others} {flags}")), stream(input));
        let messages = output.stderr.lines().map(|line| serde_json::from_str::<Value>(line).expect(&output.stderr));
        // A script has one `status` for all jobs, and Rust prints its panic.
        let is_noise =
            |message: &Value| message["severity"] == "log" || text(&message["message"]).contains("export `status`");
        let messages: Vec<_> = messages.filter(|message| !is_noise(message)).collect();
        assert_eq!(output.code == 0, messages.iter().all(|message| message["severity"] != "error"), "{output:?}");
        (documents(&output.stdout), messages)
    }

    fn job(&self, job: &str) -> (Vec<Value>, Vec<Value>) {
        self.render(json!({"config": {"job": job}}), &[echo()], &[])
    }

    fn refuses_a_wrong_config(&self) {
        for (config, field, words) in [
            (json!({"team": "a"}), "", "\"job\" is a required property"),
            (json!({"job": 7}), ".job", "is not of type \"string\""),
            (json!({"job": "label", "taem": "a"}), ".taem", "did you mean `team`"),
            (json!({"job": "label", "team": "nobody"}), ".team", "`nobody` is no team; name a team"),
        ] {
            let (resources, messages) = self.render(json!({"config": config}), &[echo()], &[]);
            let [error] = &messages[..] else { panic!("{messages:?}") };
            assert_holds(&format!("{}; {}", text(&error["message"]), text(&error["help"])), &["does not load", words]);
            let root = if self.script.is_some() { "config.values" } else { "config" };
            assert_eq!((text(&error["field"]), resources.len()), (&*format!("{root}{field}"), 0));
        }
    }

    fn edits_workloads_and_keeps_unknown_fields(&self) {
        let odd = json!({
            "large": 9_007_199_254_740_993_u64, "fraction": 0.5, "empty": {}, "none": [], "null": null,
            "text": "é😀<&>\u{2028}\"\\\n", "list": [[1, null], {"__proto__": true}],
        });
        let containers = json!([{"name": "sidecar", "odd": odd}, {"name": "main"}]);
        let template = json!({"spec": {"containers": containers, "initContainers": [{"name": "first"}]}});
        let metadata = json!({"annotations": {"fnsmith.dev/container": "main"}});
        let workload = object("example.com/v1", "Odd", "w", json!({"metadata": metadata}));
        let adding = |mut resource: Value, spec: Value| {
            resource["spec"] = spec;
            json!({"target": {"kind": "Deployment"}, "add": resource})
        };
        let patches = [
            adding(workload, json!({"template": template})),
            adding(object("example.com/v1", "Odd", "o", json!({})), odd),
        ];
        let earlier =
            [plugin("earlier", json!({"module": "builtin:patch", "order": 1, "config": {"patches": patches}}))];
        let (before, _) = self.render(json!({"config": {"job": "none"}}), &[echo()], &earlier);
        assert_eq!(before, documents(&offline("render --allow-kind example.com/Odd", &[echo()], &earlier).ok()));
        assert_holds(&stream(&before), &["9007199254740993"]);

        let mut expected = before.clone();
        for (index, own) in [(0, 0), (2, 1)] {
            let template = &mut expected[index]["spec"]["template"];
            template["metadata"]["labels"]["team"] = json!("platform");
            template["spec"]["containers"][own]["env"] = json!([{"name": "FUNCTION", "value": "echo"}]);
            let lists = template["spec"].as_object_mut().unwrap().values_mut().filter_map(Value::as_array_mut);
            lists.flatten().for_each(|container| container["imagePullPolicy"] = json!("Never"));
        }
        assert_eq!(self.render(json!({"config": {"job": "label"}}), &[echo()], &earlier), (expected, vec![]));
    }

    fn tells_every_answer_to_a_lookup(&self) {
        let settings = json!({"lookups": [{"apiVersion": "v1", "kind": "ConfigMap"}], "config": {"job": "lookup"}});
        let defaults = |namespace: &str, rest: Value| {
            merged(object("v1", "ConfigMap", "defaults", json!({"metadata": {"namespace": namespace}})), rest)
        };
        let input = [
            defaults("found", json!({"data": {"answer": "42"}})),
            defaults("absent", json!({"metadata": {"annotations": {"fnsmith.dev/absent": "true"}}})),
        ];
        let functions = ["found", "absent", "unknown"]
            .map(|namespace| merged(echo(), json!({"metadata": {"namespace": namespace}})));
        let (resources, _) = self.render(settings.clone(), &[&input[..], &functions].concat(), &[]);
        let answers = resources
            .iter()
            .filter_map(|resource| resource["spec"]["template"]["metadata"]["annotations"]["answer"].as_str());
        assert_eq!(answers.collect::<Vec<_>>(), ["42", "absent", "unknown"]);

        // An object with errors of its own is denied, although there is a grant.
        let broken = defaults("openfaas-fn", json!({"data": ["no map"]}));
        let denials = [
            (self.render(settings, &[broken, echo()], &[]), "has errors of its own"),
            (self.job("lookup"), "has no grant"),
        ];
        for ((resources, messages), words) in denials {
            let denial = messages.iter().find(|message| message["reason"] == "LookupDenied");
            assert_holds(text(&denial.unwrap_or_else(|| panic!("{messages:?}"))["message"]), &[words]);
            assert_eq!(resources.len(), 0);
        }
    }

    fn warns_and_denies(&self) {
        let said = |job: &str| {
            let (resources, messages) = self.job(job);
            let parts =
                |message: &Value| ["severity", "field", "message", "help"].map(|key| text(&message[key])).join("|");
            let is_denial = messages.iter().all(|message| message["reason"] == "PolicyDenied");
            (resources.len(), messages.iter().map(parts).collect::<Vec<_>>(), is_denial)
        };
        assert_eq!(said("warn"), (2, vec!["warning|spec.image|the image has no digest|pin it".into()], false));
        let errors = vec!["error|spec.image|the tag can change|pin it".to_owned(), "error||it has no owner|".into()];
        assert_eq!(said("deny"), (0, errors.clone(), false));
        assert_eq!(said("policy"), (0, errors, true));
    }

    fn adds_and_removes_resources(&self) {
        let plain = render(&[echo()], &[]);
        let spec = json!({"maxUnavailable": 1, "selector": plain[0]["spec"]["selector"]});
        let budget = object(
            "policy/v1",
            "PodDisruptionBudget",
            "echo",
            json!({"metadata": {"namespace": "openfaas-fn"}, "spec": spec}),
        );
        assert_eq!(self.job("add"), ([&plain[..], &[budget]].concat(), vec![]));
        assert_eq!(self.job("remove"), (plain[..1].to_vec(), vec![]));
    }

    fn crashes_with_the_line(&self) {
        let (resources, messages) = self.job("crash");
        let [error] = &messages[..] else { panic!("{messages:?}") };
        assert_holds(text(&error["message"]), &[&format!("{}:", self.crash), "boom"]);
        assert_eq!((text(&error["reason"]), resources.len()), ("PluginFailed", 0));
    }

    fn renders_a_kind_with_its_status(&self, language: &str) {
        let (world, registry) = (World::new(&format!("conforms-{language}")), Registry::start(false));
        world.cluster.kubectl("apply --server-side -f -", &stream(&fixture("examples/web-app/crd.yaml"))).ok();
        world.cluster.await_definitions();
        self.configure(json!({"config": {"job": "render"}}));
        let push = || self.built.fnsmith(&format!("plugin push {}/conformance:1", registry.address)).ok();
        let module = if self.script.is_some() { String::new() } else { format!("--module {}", push()) };
        world.install(&documents(&self.built.fnsmith(&format!("plugin pack {module}")).ok())[0]);
        let _operator = world.operator("");

        world.apply(&[object("example.com/v1", "WebApp", "shop", json!({"spec": {"image": IMAGE}}))]);
        world.with_kubelet(|| drop(world.condition("webapps/shop", "Ready", |ready| ready["status"] == "True")));
        let status = world.get("webapps/shop")["status"].take();
        assert_eq!(status["url"], format!("http://shop.{}", world.namespace));
        let conditions = status["conditions"].as_array().unwrap().iter();
        let conditions: Vec<_> =
            conditions.map(|it| format!("{}={}", text(&it["type"]), text(&it["status"]))).collect();
        assert_eq!(conditions, ["Ready=True", "Healthy=True", "Stalled=False", "Reconciling=False"]);
        assert_eq!(
            (&status["observedGeneration"], &container(&world.get("deploy/shop"))["image"]),
            (&json!(1), &json!(IMAGE))
        );
        assert_eq!(world.get("service/shop")["spec"]["selector"], json!({"app": "shop"}));
    }
}

fn echo() -> Value {
    function("echo", json!({}))
}
