use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::{Path, Segment};

#[test]
fn paths_read_back_as_written() {
    for text in
        ["a.b[0].c", r#"a["x.y/z"].b"#, "a[name=n].b", "a[port=53,protocol=UDP]", r#"a[name="],"]"#, "a[*]", r#"["]"]"#]
    {
        assert_eq!(text.parse::<Path>().unwrap().to_string(), text);
    }
    for text in ["", "a..b", "a[", "a[x]", "a.", "a b"] {
        assert!(text.parse::<Path>().is_err(), "{text}");
    }
}

#[test]
fn a_path_leads_to_the_item_with_all_its_keys_and_a_pattern_needs_only_some() {
    let ports = json!([{"port": 53, "protocol": "UDP"}, {"port": 53, "protocol": "TCP"}]);
    let service = json!({"apiVersion": "v1", "kind": "Service", "spec": {"ports": ports}});
    let (list, pattern): (Path, Path) = ("spec.ports".parse().unwrap(), "spec.ports[port=53]".parse().unwrap());
    let tcp: Path = "spec.ports[port=53,protocol=TCP]".parse().unwrap();
    for (index, text) in ["spec.ports[port=53,protocol=UDP]", "spec.ports[port=53]"].into_iter().enumerate() {
        let path = list.item(&service, index, &ports[index]);
        assert_eq!(path.to_string(), text);
        assert_eq!(text.parse::<Path>().unwrap().get(&service), Some(&ports[index]));
        assert!(pattern.covers(&path));
        assert_eq!(tcp.covers(&path), index == 1);
    }
    assert_eq!(tcp.get(&service), Some(&ports[1]));
    assert_eq!("a[name=x,y]".parse::<Path>(), r#"a[name="x,y"]"#.parse());
}

fn segments() -> impl Strategy<Value = Segment> {
    prop_oneof![
        any::<String>().prop_map(Segment::Key),
        r#"[a.*"=\[\]\\ ]{0,4}"#.prop_map(Segment::Key),
        any::<usize>().prop_map(Segment::index),
        Just(Segment::Item { index: None, keys: Vec::new() }),
        prop::collection::vec(("[a-z]{1,4}", r#"[a/.=,"\]\\ ]{0,5}"#), 1..3)
            .prop_map(|keys| Segment::Item { index: None, keys }),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_path_is_parsed_from_its_own_text(segments in prop::collection::vec(segments(), 1..5)) {
        let path = Path(segments);
        prop_assert_eq!(path.to_string().parse(), Ok(path));
    }

    #[test]
    fn any_text_is_refused_or_means_one_path(text in r#"[ab1é,.*"=\[\]\\ ]{0,10}"#) {
        if let Ok(path) = text.parse::<Path>() {
            prop_assert_eq!(path.to_string().parse(), Ok(path));
        }
    }
}
