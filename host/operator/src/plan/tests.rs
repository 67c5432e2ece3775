use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{Action, Change, Claim, Obstacle, child};

fn rendered(floor: i64) -> Value {
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "f"}, "spec": {"replicas": floor}})
}

fn plan(rendered: &Value, live: Option<&Value>, identity: &str) -> Result<Option<Change>, Obstacle> {
    let function = json!({"apiVersion": "a.b/v1", "kind": "Function", "metadata": {"name": "f", "uid": "1", "labels": {"shard": "b"}}});
    child(
        rendered,
        live,
        &Claim { function: &function, identity, selector: None, editors: &[], is_running: &|lease| lease == "running" },
    )
}

fn created(floor: i64, identity: &str) -> Value {
    plan(&rendered(floor), None, identity).unwrap().unwrap().body
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_scale_is_only_ever_raised_and_only_by_a_rising_floor(before in 1..6_i64, after in 1..6_i64, scaled in 0..8_i64) {
        let mut live = created(before, "ns/fnsmith");
        live["spec"]["replicas"] = scaled.into();
        let change = plan(&rendered(after), Some(&live), "ns/fnsmith").unwrap().unwrap();
        let expected = if after > before && scaled > 0 { scaled.max(after) } else { scaled };
        prop_assert_eq!(&change.body["spec"]["replicas"], &json!(expected));
    }
}

#[test]
fn another_fnsmith_keeps_its_children_until_it_lets_go() {
    let outcome =
        |live: &Value| plan(&rendered(1), Some(live), "ns/fnsmith").map(|change| change.map(|change| change.action));
    assert!(matches!(outcome(&created(1, "other/fnsmith")), Err(Obstacle::OtherOperator(_))));
    assert!(matches!(outcome(&created(1, "ns/running")), Err(Obstacle::OtherOperator(_))));
    assert_eq!(outcome(&created(1, "ns/stopped")), Ok(Some(Action::Update)));
    let mut moved = created(1, "ns/running");
    moved["metadata"]["annotations"][super::SHARD_ANNOTATION] = "shard=a".into();
    assert_eq!(outcome(&moved), Ok(Some(Action::Update)));
}
