use fnsmith_sdk::{
    Description, Plugin, Result, Review, Step, Subject, Value, json,
    testing::{Output, Test},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Compiler, Evaluator, Expression, Variable};

const NAMES: [&str; 4] = ["object", "namespaceObject", "containers", "resources"];

#[derive(Deserialize, JsonSchema, Serialize)]
struct Config {
    #[serde(default)]
    variables: Vec<Variable>,
    expression: Expression,
}

/// Adds a resource with the expression's value, so that the expression is saved and restored as in a real call.
struct Calculator;

impl Plugin for Calculator {
    type Config = Config;

    fn describe() -> Description {
        Description::transform("calculator", "1")
    }

    fn prepare(config: &mut Config) -> Result<()> {
        Compiler::new(&NAMES, &config.variables)?.compile(&mut config.expression, "expression")
    }

    fn run(config: &Config, step: &mut Step) -> Result<()> {
        let value = Evaluator::default().value(&config.expression, (&*step).into())?;
        step.add(value.map_or(json!({}), |value| json!({"value": value})));
        Ok(())
    }
}

fn run(config: Value) -> Output {
    let spec = json!({"n": 2, "list": ["a/b", "c"], "map": {"a": {"x": 1}, "b": {}}, "rows": [{"k": 1, "v": [{"w": 3}]}, {"k": 2, "v": []}]});
    let stored = |namespace: &str, name: &str, data: Value| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data});
    Test::sample()
        .function(spec)
        .object(stored("openfaas-fn", "team", json!({"memory": "64Mi", "next": "shared"})))
        .object(stored("platform", "shared", json!({"zone": "a"})))
        .object(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "openfaas-fn", "labels": {"tier": "prod"}}}))
        .config(config)
        .run::<Calculator>()
}

#[track_caller]
fn assert_values(variables: Value, cases: &[(&str, Value)]) {
    for (source, expected) in cases {
        let output = run(json!({"variables": variables, "expression": source}));
        assert_eq!(output.errors(), [""; 0], "{source}");
        assert_eq!(output.resources[2].get("value").unwrap_or(&json!("NONE")), expected, "{source}");
    }
}

fn review(variables: Value, source: &str) -> Review {
    let variables: Vec<Variable> = fnsmith_sdk::parse(&variables, "").unwrap();
    let mut compiler = Compiler::new(&NAMES, &variables).unwrap();
    compiler.compile(&mut Expression::Source(source.into()), "here").unwrap();
    compiler.review()
}

#[test]
fn every_kind_of_node_survives_being_saved() {
    let cases = [
        ("object.n + 1 > 2 ? 1.5 : 0.0", json!(1.5)),
        ("object.list.map(x, x.split('/')[0]).filter(x, x != 'c')", json!(["a"])),
        ("{'a': [1u, null, has(object.no)], ?'b': object.?no}", json!({"a": [1, null, false]})),
        ("object.?no.orValue(string(b'x')).matches('^x$') && type(1) == int", json!(true)),
    ];
    assert_values(json!([]), &cases);
}

#[test]
fn converting_only_what_is_reached_changes_no_result() {
    let cases = [
        ("object.map", json!({"a": {"x": 1}, "b": {}})),
        ("object.map.a.x == 1 && size(object.map) == 2", json!(true)),
        ("[has(object.map.b), has(object.map.c), 'b' in object.map]", json!([true, false, true])),
        ("object.map.exists(key, key == 'b') && object.map.a.x < 2", json!(true)),
        ("object.rows.filter(row, row.k == 2)", json!([{"k": 2, "v": []}])),
        ("object.rows.map(object, object.v.map(row, row.w))", json!([[3], []])),
        ("object.rows.all(row, true) && object.rows[0].v[0].w % 2 == 1", json!(true)),
        ("(object.n > 1 ? object.map : {}).a", json!({"x": 1})),
        ("[object.?map.?a.?x, ?object.?no] == [optional.of(1)]", json!(true)),
        ("[?object.?n, -object.n * 2 / 1 - 1] + ['a' + 'b']", json!([2, -5, "ab"])),
        ("object.rows.transformList(i, row, i + row.k)", json!([1, 3])),
        ("cel.bind(m, object.map, m.a.x)", json!(1)),
    ];
    assert_values(json!([]), &cases);
}

/// Kubernetes 1.34 has no such functions, or takes them only in a policy that it has stored already.
#[test]
fn functions_that_the_api_server_cannot_judge() {
    let digest = format!("sha256:{}", "0".repeat(64));
    let pinned = format!("[image('a@{digest}'), image('r.example:1/a:2@{digest}')].map(i, [i.tag(), i.suffix()])");
    let cases = [
        ("object.rows.sortBy(row, -row.k).map(row, row.k)", json!([2, 1])),
        (
            "[lists.range(3), [2, 1, 2].distinct(), [[1], [2]].flatten(), [2, 1].sort()]",
            json!([[0, 1, 2], [2, 1], [1, 2], [1, 2]]),
        ),
        ("[[1, 2].reverse(), [1, 2, 3].slice(1, 2), 'ab'.reverse()]", json!([[2, 1], [2], "ba"])),
        ("[math.greatest(1, 2), math.least([3, 4]), math.abs(-1), math.ceil(0.5)]", json!([2, 3, 1, 1.0])),
        ("[base64.encode(b'a'), string(base64.decode('YQ=='))]", json!(["YQ==", "a"])),
        (
            "cel.bind(i, image('nginx'), [i.registry(), i.repository(), i.tag(), i.digest()])",
            json!(["docker.io", "library/nginx", "latest", ""]),
        ),
        (&pinned, json!([["", format!("@{digest}")], ["2", format!(":2@{digest}")]])),
        ("[isImage('a:1'), isImage('A b')]", json!([true, false])),
        (
            "[quantity(1) == quantity('1000m'), quantity(0.5) == quantity('500m'), quantity('-1').sign()]",
            json!([true, true, -1]),
        ),
        (
            "[quantity('1Gi').add(quantity('512Mi')), quantity('1').sub(quantity('0.25')), string(quantity('0Gi'))]",
            json!(["1536Mi", "750m", "0"]),
        ),
        ("[object.n.orValue(5), object.?n.orValue(1 / 0), object.?no.or(object.?n)]", json!([2, 2, 2])),
    ];
    assert_values(json!([]), &cases);
}

#[test]
fn a_loop_takes_a_maps_keys_in_order() {
    let map = "{'e': 5, 'b': 2, 'd': 4, 'a': 1, 'f': 6, 'c': 3}";
    let cases = [
        (&*format!("{map}.map(key, key).join()"), json!("abcdef")),
        (&format!("{map}.transformList(key, value, value)"), json!([1, 2, 3, 4, 5, 6])),
    ];
    assert_values(json!([]), &cases);
}

#[test]
fn variables_read_the_cluster_and_each_other_and_only_if_reached() {
    let variables = json!([
        {"name": "broken", "expression": "1 / 0"},
        {"name": "team", "expression": "lookup('v1', 'ConfigMap', 'team').data"},
        {"name": "shared", "expression": "lookup('v1', 'ConfigMap', 'platform', variables.team.next.value()).data"},
    ]);
    let cases = [
        ("variables.team.memory.orValue('128Mi')", json!("64Mi")),
        ("variables.team.cpu.orValue('1')", json!("1")),
        ("[variables.shared.zone, variables.shared.no, variables['team'].memory]", json!(["a", "64Mi"])),
        ("lookup('v1', 'ConfigMap', 'no').data.a", json!("NONE")),
        ("['no', 'team'].map(name, lookup('v1', 'ConfigMap', name).hasValue())", json!([false, true])),
        ("true || variables.broken == 1", json!(true)),
        ("[{'a': 1}].map(variables, variables.a)", json!([1])),
        ("namespaceObject.metadata.labels", json!({"tier": "prod", "kubernetes.io/metadata.name": "openfaas-fn"})),
    ];
    assert_values(variables, &cases);
}

#[test]
fn mistakes_are_found_at_load() {
    for (source, words) in [
        ("1 +", "invalid at 1:4"),
        ("objekt.n", "`objekt` is no variable"),
        ("'a'.startswith('a')", "`startswith` is no function"),
        ("optional.of('a').value().startswith('a')", "`startswith` is no function"),
        ("startsWith('a', 'b')", "write `VALUE.startsWith()`"),
        ("math.biggest(1, 2)", "`math` has no such function"),
        ("[1].all(x, true) && x", "`x` is no variable"),
        ("variables.team", "`variables.team` is not defined"),
        ("false && 'a'.matches('(')", "`(` is no regular expression: unclosed group"),
        ("false && matches('a', '(?=a)')", "is no regular expression"),
        ("false && 'a'.findAll('[a', 1) == []", "a `[` is not closed"),
        ("false && duration('1 day') > duration('1s')", "always fails"),
    ] {
        let errors = run(json!({"expression": source})).errors();
        assert!(errors[0].starts_with("expression: ") && errors[0].contains(words), "{errors:?}");
    }
    let variable = |name: &str, expression: &str| json!({"name": name, "expression": expression});
    for (variables, words) in [
        (
            json!([variable("a", "variables.b"), variable("b", "1")]),
            "variables[0].expression: `variables.b` is not defined",
        ),
        (json!([variable("a", "1"), variable("a", "2")]), "variables[1].name: two variables"),
        (json!([variable("a-b", "1")]), "variables[0].name: `a-b` cannot be"),
    ] {
        let errors = run(json!({"variables": variables, "expression": "1"})).errors();
        assert!(errors[0].starts_with(words), "{errors:?}");
    }
}

#[test]
fn a_quantity_that_is_compared_as_text_gets_a_warning() {
    let variables = json!([{"name": "limit", "expression": "object.spec.?limits.?memory.orValue('0')"}]);
    for (source, count) in [
        ("containers.all(c, c.resources.limits.memory <= '2Gi')", 1),
        ("containers.all(c, c.resources.requests['cpu'] == c.resources.limits['cpu'])", 1),
        ("object.metadata.annotations.size > '1Gi'", 1),
        ("variables.limit < '1000'", 1),
        ("quantity(variables.limit) == quantity('1GB')", 1),
        ("containers.all(c, c.?resources.?limits[?'example.com/gpu'].orValue('0') == '0')", 0),
        ("variables.limit != '' && object.spec.version >= '1.2' && object.spec.size == '1Gi'", 0),
        ("quantity(variables.limit).compareTo(quantity('2Gi')) <= 0", 0),
    ] {
        assert_eq!(review(variables.clone(), source).warnings.len(), count, "{source}");
    }
}

#[test]
fn a_value_of_the_wrong_type_gets_a_warning() {
    let variables = json!([
        {"name": "team", "expression": "lookup('v1', 'ConfigMap', 'team').data"},
        {"name": "modes", "expression": "containers.filter(c, c.name != 'a').map(c, c.?imagePullPolicy)"},
    ]);
    for (source, words) in [
        ("containers.all(c, c.?securityContext.?privileged != true)", "never equals"),
        ("variables.team.cpu == '50m'", "never equals"),
        ("null != lookup('v1', 'ConfigMap', 'team')", "never equals"),
        ("variables.modes.all(mode, mode != 'Never')", "never equals"),
        ("'Never' in variables.modes", "never equals"),
        ("cel.bind(x, object.?a, x in ['a', 'b'])", "never equals"),
        ("object.?a.or(object.?b) == object.c", "never equals"),
        ("quantity(object.a).add(1) != '128Mi'", "what `quantity` gives"),
        ("quantity(object.a) <= quantity(object.b)", "`<=` takes no quantity"),
        ("quantity(variables.team.cpu).sign() == 1", "`quantity` takes no optional"),
        ("object.?n > 1", "`>` takes no optional"),
        ("lookup('v1', 'Secret', 's').data.token", "values are hidden"),
        ("lookup('v1', 'Secret', 's').data['token'].orValue('a') + 'b'", "values are hidden"),
    ] {
        let warnings = review(variables.clone(), source).warnings;
        assert!(matches!(&warnings[..], [one] if one.message.contains(words)), "{source}: {warnings:?}");
    }
    for source in [
        "variables.team.cpu.orValue('') == '50m' && variables.team.cpu == optional.of('50m')",
        "variables.modes.all(mode, !mode.hasValue() || mode.value() != 'Never') && optional.none() in variables.modes",
        "object.?a.optMap(a, a == 1).orValue(false) && object.a.or(object.?b) == 1 && [?object.?a] == [1]",
        "quantity(object.a) == quantity('1') && has(variables.team.cpu) == true && type(object.?a) == optional_type",
        "lookup('v1', 'Secret', 's').data.token.hasValue() && has(lookup('v1', 'Secret', 's').data.other)",
        "lookup('v1', 'Secret', 's').value().data.all(key, key.endsWith('.pem'))",
        "[object.?a, 1].exists(x, x == 1) && variables.modes.unwrapOpt() == ['Never']",
    ] {
        assert_eq!(review(variables.clone(), source).warnings, [], "{source}");
    }
}

#[test]
fn fields_are_followed_through_loops_and_variables() {
    let variables = json!([{"name": "own", "expression": "containers.filter(c, c.name == 'f')"}]);
    let source =
        "variables.own.all(c, cel.bind(s, c.?securityContext.orValue({}), has(s.privilegd)) && c.env[0].vaule == '')";
    let reads = review(variables, source).reads;
    assert!(reads.iter().all(|read| read.of == Subject::Container));
    let paths: Vec<_> = reads.iter().map(|read| format!("{}: {}", read.field, read.path.join("."))).collect();
    for expected in ["variables[0].expression: name", "here: securityContext.privilegd", "here: env.*.vaule"] {
        assert!(paths.iter().any(|path| path == expected), "{paths:?}");
    }
    assert!(!paths.iter().any(|path| path == "here: name"), "{paths:?}");
}
