//! A later version of either program may print any field in any shape.

use proptest::{collection::vec, prelude::*, sample::Index};
use serde_json::{Value, json};
use woodward_proto::{Ending, Usage};

use crate::{
    agent::{cli::dialect::StreamEvent, dispatch::known_programs},
    lines::LineSplitter,
};
use woodward_test_support::seeded;

const STREAM: &str = concat!(
    include_str!("../../../../tests/fuzz/seeds/streams/claude.jsonl"),
    include_str!("../../../../tests/fuzz/seeds/streams/codex.jsonl"),
);

fn odd_value() -> impl Strategy<Value = Value> {
    prop_oneof![
        prop::sample::select(vec![
            json!(null),
            json!([[]]),
            json!({}),
            json!(u64::MAX),
            json!(i64::MIN),
            json!(-1e308)
        ]),
        "(status|try again at |usage limit|[0-9é:. İ]){0,9}".prop_map(Value::from),
    ]
}

/// Follows the choices down as far as they lead.
fn place<'a>(value: &'a mut Value, choices: &[Index]) -> &'a mut Value {
    let count = value.as_object().map(|object| object.len()).or(value.as_array().map(Vec::len)).unwrap_or(0);
    let Some((choice, rest)) = choices.split_first().filter(|_| count > 0) else { return value };
    match value {
        Value::Object(object) => place(object.values_mut().nth(choice.index(count)).unwrap(), rest),
        array => place(&mut array[choice.index(count)], rest),
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_a_changed_line_means_can_be_saved(choices in vec(any::<Index>(), 1..5), odd in odd_value()) {
        for line in STREAM.lines() {
            let mut line: Value = serde_json::from_str(line).unwrap();
            *place(&mut line, &choices) = odd.clone();
            for event in known_programs().flat_map(|(_, cli)| (cli.dialect.read)(&line)) {
                match event {
                    StreamEvent::Total(usage) | StreamEvent::Requested { usage, .. } => {
                        prop_assert!(usage.cost_usd >= 0.0);
                        prop_assert_eq!(serde_json::from_value::<Usage>(json!(usage)).unwrap(), usage);
                    }
                    StreamEvent::Retrying(ending) | StreamEvent::Ended(ending) => {
                        prop_assert_eq!(serde_json::from_value::<Ending>(json!(ending)).unwrap(), ending);
                    }
                    _ => {}
                }
            }
        }
    }

    #[test]
    fn the_size_of_the_pieces_does_not_matter(size in 1..300_usize, limit in 1..300_usize) {
        let (mut lines, mut taken) = (LineSplitter::new(limit), Vec::new());
        STREAM.as_bytes().chunks(size).for_each(|piece| lines.push(piece, |line| taken.push(line.to_vec())));
        prop_assert!(taken.iter().eq(STREAM.lines().map(|line| &line.as_bytes()[..line.len().min(limit)])));
    }
}
