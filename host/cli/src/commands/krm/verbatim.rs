//! The items of a ResourceList as they were written, with their comments and their unquoted `NO`.

use fnsmith_object::{
    items,
    path::{Path, Segment},
    yaml::{self, Node},
};

/// For each item, its text as an item of a list that is not indented. JSON has no comments and no doubtful words, and
/// reads better as YAML, so it gives `None`.
pub(super) fn of_items(text: &str, root: &Node<'_>) -> Vec<Option<String>> {
    let path = Path::default().key("items");
    let Some(list) = root.get(&path) else { return Vec::new() };
    let mut blocks = block_items(text.get(root.locate(&path).end..).unwrap_or_default()).into_iter();
    let verbatim = |index: usize| {
        let item = list.get(&Path(vec![Segment::index(index)]))?;
        let written = blocks.next().or_else(|| flow_item(text, item))?;
        let is_same = |again: Node<'_>| again.to_value()[0] == item.to_value();
        // One with an alias into another item cannot stand alone, and loses its layout and comments.
        let stands_alone = yaml::read(&written).ok().flatten().is_some_and(is_same);
        Some(if stands_alone { written } else { format!("- {}\n", item.to_flow()) })
    };
    (0..items(&list.to_value()).len()).map(verbatim).collect()
}

/// `text` starts after the list's key. A list in brackets gives nothing.
fn block_items(text: &str) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    // Comments at the list's own level, which go with the item after them.
    let mut comments = String::new();
    let mut dash_column = None;
    for line in text.lines().skip(1) {
        let content = line.trim_start_matches(' ');
        let (indent, is_remark) = (line.len() - content.len(), content.is_empty() || content.starts_with('#'));
        let is_inside = dash_column.is_some_and(|column| indent > column || content.is_empty() && comments.is_empty());
        if let Some(item) = all.last_mut().filter(|_| is_inside) {
            *item += &format!(
                "{}{}\n",
                std::mem::take(&mut comments),
                line.get(dash_column.unwrap_or(0)..).unwrap_or_default()
            );
        } else if is_remark {
            comments += &format!("{content}\n");
        } else if (content == "-" || content.starts_with("- ")) && indent == *dash_column.get_or_insert(indent) {
            all.push(format!("{}{content}\n", std::mem::take(&mut comments)));
        } else {
            break;
        }
    }
    all
}

fn flow_item(text: &str, item: &Node<'_>) -> Option<String> {
    let written = text.get(item.span.start..item.end)?;
    let is_json = serde_json::from_str::<serde::de::IgnoredAny>(written).is_ok();
    (!is_json).then(|| format!("- {}\n", written.replace('\n', "\n  ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verbatim(text: &str) -> Vec<Option<String>> {
        of_items(text, &yaml::read(text).unwrap().unwrap())
    }

    #[test]
    fn an_item_keeps_its_words_and_comments_in_any_layout() {
        let first = "# about a\n- a: NO # Norway\n# inside\n  text: |+\n    - x\n\n    # y\n\n";
        let second = "# about b\n-\n  b: 010\n";
        for indent in ["", "    "] {
            let list: String = [first, second].concat().lines().map(|line| format!("{indent}{line}\n")).collect();
            let found = verbatim(&format!("items: # all\n{list}functionConfig:\n- c\n"));
            assert_eq!(found, [Some(first.into()), Some(second.into())]);
        }
        assert_eq!(verbatim("items: [{a: NO,\n b: 1}, {\"c\": 1}]"), [Some("- {a: NO,\n   b: 1}\n".into()), None]);
        let aliased = verbatim("items:\n- a: &x 010\n- b: *x\n  ON: [NO, 'NO', two words]\n  c:\n");
        assert_eq!(aliased[1].as_deref(), Some("- {ON: [NO, \"NO\", \"two words\"], \"b\": 010, \"c\": ~}\n"));
    }
}
