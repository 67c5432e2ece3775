use fnsmith_sdk::{
    Diagnostic, LookupRule, Plugin, Role, Value, json, parse,
    testing::{Output, Test},
};

use super::{Script, engine};

fn run(source: &str) -> Output {
    Test::sample().config(json!({"source": source})).run::<Script>()
}

fn in_step(body: &str) -> String {
    format!(
        "// é, and then the function\nexport default function (step) {{\n  const first = step.workloads[0];\n{body}\n  first.podSpec.hostname = 'done';\n}}\n"
    )
}

/// Checks that the one error of `source` has `words`, and is on the line that ends in `//!`.
#[track_caller]
fn fails(source: &str, words: &str) {
    let line = source.lines().position(|line| line.ends_with("//!")).map(|index| index as u32 + 1);
    let [error]: [Diagnostic; 1] =
        run(source).diagnostics.try_into().unwrap_or_else(|all| panic!("{all:?} for {source}"));
    assert!(error.to_string().contains(words), "{error} for {source}");
    assert_eq!(error.line.map(u32::from), line, "{error} for {source}");
}

#[test]
fn an_error_in_a_step_has_its_line() {
    for (body, words) in [
        ("first.template.metadata.annotations.a = 'b'; //!", "set it first with `??=`"),
        ("const a = missing; //!", "missing is not defined"),
        ("step.add({\n kind: 'A',\n spec: missing, //!\n});", "missing is not defined"),
        ("const text = 'é😀' + 1; const a = 1 +\n 2 +\n missing; //!", "missing is not defined"),
        ("if (false) missing;\nif (missing) {} //!", "missing is not defined"),
        ("for (const item of step.values.list) {} //!", "TypeError"),
        ("const none = () => {\n return undefined;\n};\nconst { a } = none(); //!", "TypeError"),
        ("const list = [\n 1,\n ...step.values.list, //!\n];", "TypeError"),
        ("let a = 1\nlet b = new a //!", "TypeError"),
        ("const a = early; //!\nconst early = 1;", "ReferenceError"),
        ("const has = 'a' in undefined; //!", "TypeError"),
        (
            "step.workloads.map((w) => w.resource).forEach(({ nothing }) => {\n const [a] = nothing; //!\n});",
            "TypeError",
        ),
        ("step.nothing(); //!", "TypeError"),
        ("throw new RangeError('boom'); //!", "RangeError: boom"),
        ("throw 'boom'; //!", "threw \"boom\""),
        ("JSON.parse('{'); //!", "SyntaxError"),
        ("try {\n null.a; //!\n} finally {\n step.warn('a');\n}", "TypeError"),
        ("while (true) {} //!", "100000 turns"),
        ("const again = () => [1].map(again); again(); //!", "nested 128 deep"),
        ("require('fs'); //!", "ES module"),
        ("first.containers.push({name: 'lost'}); //!", "are views"),
        ("first.podSpec = {}; //!", "TypeError"),
        ("step.resource = []; //!", "TypeError"),
        ("step.add([]); //!", "a resource's kind must be text"),
        ("step.warn(); //!", "the message must be text"),
        ("step.deny('no', {hint: 'a'}); //!", "`hint` is not one of field, help, reason"),
        ("step.lookup('v1', 'ConfigMap'); //!", "a lookup's name must be text"),
    ] {
        fails(&in_step(body), words);
    }
}

#[test]
fn a_script_that_does_not_load_has_its_line() {
    let end = "export default () => {};\n";
    for (start, words) in [
        ("\nconst a = ; //!\n", "SyntaxError"),
        ("\nconst a = `open; //!\n", "SyntaxError"),
        ("\n/* open //!\n", "SyntaxError"),
        ("\nconst a = 'open; //!\n", "SyntaxError"),
        ("const a = 1;\n\nconst a = { //!\n  b: 2,\n};\n", "SyntaxError"),
        ("\nfunction f() {\n  let a;\n  let a; //!\n}\n", "SyntaxError"),
        ("\nconst f = () => {\n  const a = 1;\n  const { a } = {}; //!\n};\n", "`a` is declared twice"),
        (
            "const f = (all) => {\n  for (const a of all) continue;\n  all.forEach(() => {\n    f();\n    continue; //!\n  });\n  for (;;) continue;\n};\n",
            "continue",
        ),
        ("if (true) {\n  let a = 1;\n  const b = 2;\n  const a = 3; //!\n  const c = 4;\n}\n", "declared"),
        ("\nexport { nothing }; //!\n", "SyntaxError"),
        ("\nconst a: string = ''; //!\n", "SyntaxError"),
        ("\nimport fs from 'node:fs'; //!\n", "cannot import `node:fs`"),
        ("const a = 1;\nconst b = missing; //!\n", "missing is not defined"),
        ("const a = 1;\nthrow 'boom'; //!\n", "boom"),
        ("const a = 1;\nconst { b } = undefined; //!\n", "TypeError"),
        ("const a = 1;\nexport function prepare() {\n  throw new Error('boom'); //!\n}\n", "boom"),
    ] {
        fails(&format!("{start}{end}"), words);
    }
    fails("export default function (step) {\n  if (step) {\n} //!\n\n", "ends before");
    fails("function run(step) {}", "export default function");
    fails(&format!("export const role = 'renderer';\n{end}"), "role: unknown variant `renderer`");
    fails(&format!("export const role = 'render';\n{end}"), "must name its kinds");
}

#[test]
fn an_async_script_is_waited_for() {
    let script = |body: &str| format!("export default async function (step) {{\n  await null;\n{body}\n}}");
    assert_eq!(run(&script("step.workloads[0].podSpec.hostname = 'h';")).pod_spec()["hostname"], "h");
    fails(&script("throw 'boom'; //!"), "boom");
    fails(&script("const a = missing; //!"), "missing is not defined");
    fails(&script("await new Promise(() => {});"), "nothing settles");
    fails(&in_step("step.workloads.forEach(async (w) => {\n w.nothing.a; //!\n});"), "TypeError");
    let unawaited = run(&in_step("(async () => { await 0; step.resources = []; step.deny('late'); })();"));
    assert_eq!((unawaited.errors(), unawaited.resources.len()), (vec!["late".into()], 0));
    assert_eq!(
        run(&script("await Promise.reject(1).catch(() => {}); try { await Promise.reject(2); } catch {}")).errors(),
        [""; 0]
    );
}

#[test]
fn what_json_cannot_hold_is_refused_by_its_path() {
    for (value, words) in [
        ("Number('many')", "`resources[0].spec.replicas` is NaN"),
        ("new Map([[1, 2]])", "is a Map"),
        ("() => 1", "is a Function"),
        ("Object.assign([], {NAME: 'a'})", "a list with the key `NAME`"),
        ("2n ** 70n", "JSON cannot hold"),
        ("first.resource", "holds itself"),
    ] {
        fails(&in_step(&format!("first.resource.spec.replicas = {value};")), words);
    }
}

#[test]
fn every_json_value_comes_back_as_it_was() {
    let odd = json!({
        "apiVersion": "v1", "kind": "Odd", "__proto__": {"a": 1}, "7": [], "constructor": {}, "null": null, "text": "é😀\u{0}\n",
        "numbers": [0, -1, 0.5, 1e300, 4_000_000_000_u64, 9_007_199_254_740_993_u64, i64::MIN, u64::MAX],
    });
    let source = "export default (step) => step.add(structuredClone(step.resources[2]))";
    let output = Test::sample().resource(odd.clone()).config(json!({"source": source})).run::<Script>();
    assert_eq!(output.resources[2..], [odd.clone(), odd]);
    let output = run(&in_step("Object.assign(first.podSpec, {priority: 6 / 2 + 0.5 * 2, gone: undefined});"));
    assert_eq!((&output.pod_spec()["priority"], output.pod_spec().get("gone")), (&json!(4), None));
}

#[test]
fn operands_are_read_from_left_to_right() {
    let body = "let k = 1, n = 1; const text = 'é😀\u{2028}'; first.podSpec.all = [text.length, k * ++k, k + k++, k+(k = 5)];\r\n\
                if (n < (n = 2)) first.podSpec.all.push('less');";
    assert_eq!(run(&in_step(body)).pod_spec()["all"], json!([4, 2, 4, 8, "less"]));
}

#[test]
fn a_policys_time_is_one_that_date_reads() {
    let source = "export const role = 'policy'; export default (step) => step.warn(new Date(step.now).toISOString())";
    let output = Test::sample().now("2027-01-02T03:04:05.850632567Z").config(json!({"source": source})).run::<Script>();
    assert_eq!(output.warnings(), ["2027-01-02T03:04:05.000Z"]);
}

#[test]
fn only_a_policys_deny_is_a_denial() {
    let reason = |role: &str, body: &str| {
        let output = run(&format!("export const role = '{role}'; export default (step) => {{ {body} }}"));
        output.diagnostics[0].reason.as_deref().map(String::from)
    };
    assert_eq!(reason("policy", "step.deny('no')").as_deref(), Some("PolicyDenied"));
    assert_eq!(reason("policy", "null.a").as_deref(), Some("PluginFailed"));
    assert_eq!(reason("policy", "return 'no'").as_deref(), Some("PluginFailed"));
    assert_eq!(reason("transform", "return new Error('no')").as_deref(), Some("PluginFailed"));
    assert_eq!(reason("transform", "step.deny('no')"), None);
    assert_eq!(reason("transform", "step.deny('no', {reason: 'SecretMissing'})").as_deref(), Some("SecretMissing"));
}

#[test]
fn a_result_that_does_nothing_is_told() {
    let warnings = |source: &str| run(source).warnings().concat();
    assert!(warnings("export const role = 'policy'; export default () => false").contains("denies nothing"));
    assert!(warnings("export default (step) => [...step.resources, {kind: 'A'}]").contains("does nothing"));
    assert!(warnings("export default (step) => step.resources.slice(1)").contains("does nothing"));
    assert_eq!(warnings("export default (step) => (step.resources = step.resources.slice(1))"), "");
    fails("export default function* () {}", "is a generator");
    assert_eq!(run(&in_step("const a = {b: 2n}; console.log(a); a.a = a; console.log(a);")).errors(), [""; 0]);
}

#[test]
fn the_exports_describe_the_script_and_a_stray_one_is_warned_of() {
    let source =
        "export const role = 'render', kinds = [{apiVersion: 'a.b/v1', kind: 'C'}], rol = 1; export default () => {}";
    let review = Script::review(parse(&json!({"source": source}), "").expect("it is a config"));
    let description = review.description.expect("it loads");
    assert_eq!((description.role, description.kinds[0].kind.as_str()), (Role::Render, "C"));
    assert!(review.warnings[0].message.contains("`rol` is not used"), "{:?}", review.warnings);
}

#[test]
fn the_lookups_that_are_written_out_are_wanted() {
    let body = "step.lookup('v1', 'A', a); step.lookup('v1', 'A', 'b'); f(lookup('v1', 'B', b, '')); \
                step.lookup('v1', `C`, c, 'other'); step.lookup('v1', kind, d); step.lookup('v1', 'D', d, where)";
    let rule = |kind| LookupRule::new("v1", kind);
    assert_eq!(
        engine::check(&in_step(body)).map(|checked| checked.lookups).unwrap_or_default(),
        [rule("A"), rule("B").in_namespace("*"), rule("C").in_namespace("other")]
    );
}

#[test]
fn an_error_names_the_file_that_the_script_was_made_of() {
    let message = |more: Value| {
        let mut config = json!({"source": "export default (step) => {\n  step.a.b;\n}"});
        fnsmith_sdk::merge(&mut config, &more);
        Test::sample().config(config).run::<Script>().errors().concat()
    };
    assert!(message(json!({"file": "plugin.js"})).starts_with("plugin.js:2:10: TypeError"));
    // The second line comes from the second file: from its line 10 up to column 5, and from its line 11 after that.
    let map = json!({"sources": ["a.ts", "b.ts"], "mappings": "AAAA;ECSE,GACA,UACA"});
    assert!(message(json!({"sourceMap": map})).starts_with("b.ts:11:3: TypeError"));
    let calling = json!({
        "source": "const library = () => null.a;\nexport default () => library();",
        "sourceMap": {"sources": ["node_modules/a/index.js", "plugin.ts"], "mappings": "AAAA;ACIA"},
    });
    assert!(message(calling).starts_with("plugin.ts:5:1: TypeError"));
    let broken = json!({"sources": [], "mappings": "AAAA;!"});
    assert!(message(json!({"sourceMap": broken, "file": "plugin.js"})).starts_with("plugin.js:2:10: "));
}
