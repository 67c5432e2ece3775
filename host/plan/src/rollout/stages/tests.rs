use super::*;

pub(in crate::rollout) fn read(text: &str) -> Result<Stages, String> {
    Stages::read(&json!({"data": {"stages.yaml": text}}))
}

#[test]
fn a_function_is_in_the_last_stage_that_matches_it() {
    let text = "
- {name: dev, namespaces: [dev]}
- {name: prod, namespaceSelector: {matchLabels: {tier: prod}}, after: 1h30m}
- {name: payments, namespaces: [dev, shop], selector: {matchLabels: {team: payments}}, revision: 3fa2c19be0d4}
- {name: rest, after: 5m}";
    let stages = read(text).unwrap();
    assert_eq!(stages.names().join(" "), "dev prod payments rest");
    assert_eq!(["dev", "prod", "rest"].map(|stage| stages.wait(stage).as_secs()), [0, 5400, 300]);
    for (namespace, tier, team, expected) in [
        ("dev", "", "", "dev"),
        ("dev", "prod", "", "prod"),
        ("shop", "prod", "payments", "payments"),
        ("other", "", "payments", "rest"),
    ] {
        let function = json!({"metadata": {"namespace": namespace, "labels": {"team": team}}});
        assert_eq!(&*stages.of(&function, &json!({"tier": tier})), expected);
    }
}

#[test]
fn a_file_as_people_save_it_gives_the_same_stages() {
    let clean =
        read("- {name: a, revision: '012345678e10', selector: {matchLabels: {v: '1.10', ok: 'true'}}}").unwrap();
    let typed = "\u{feff}---\r\n# prod\r\n- name: a\r\n  revision: 012345678e10\r\n  selector:\r\n    matchLabels: {v: 1.10, ok: true}\r\n";
    assert_eq!(read(typed), Ok(clean));
    for empty in ["", "# none\n", "[]", "null"] {
        assert_eq!(read(empty), Ok(Stages::default()));
    }
}

#[test]
fn a_fault_is_told_with_its_place_and_a_remedy() {
    for (text, expected) in [
        ("name: dev", "line 1: the stages must be a list; start each"),
        ("- {name: a", "line 1"),
        ("- name: a\n- name: b\n  namespace: [b]", "line 3, at [1].namespace: unknown key `namespace`; did you mean"),
        ("- name: a\n  revision:", "line 2, at [0].revision: `revision` has no value"),
        ("- {namespaces: [a]}", "missing field `name`"),
        ("- dev", "at [0]"),
        ("- {name: Dev}", "`Dev` is no name for a stage"),
        ("- {name: a}\n- {name: a}", "line 2, at [1].name: there is a stage `a` already"),
        ("- {name: rest}\n- {name: a}", "list it last"),
        ("- {name: rest, namespaces: [a]}", "list it last"),
        ("- {name: a, namespaces: a}", "at [0].namespaces"),
        ("- {name: a, namespaces: ['team-*']}", "`team-*` is no name of a namespace"),
        ("- {name: a, selector: {team: a}}", "unknown field `team`"),
        ("- {name: a, after: 60}", "`60` is no time"),
        ("- {name: a, after: -1h}", "`-1h` is no time"),
        ("- {name: a, revision: 3fa2}", "`3fa2` is no name of a revision; copy its 12"),
        (&"- {name: a}\n".repeat(13), "more than 12 stages"),
    ] {
        let fault = read(text).unwrap_err();
        assert!(fault.starts_with("stages.yaml, line") && fault.contains(expected), "{text}: {fault}");
    }
    assert!(Stages::read(&json!({"data": {"stages.yml": "[]"}})).unwrap_err().contains("has no `stages.yaml`"));
}
