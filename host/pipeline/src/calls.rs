//! Remembers what plugins have returned for one Function.
//!
//! A plugin is pure, so a call with the same input whose lookups get the same answers need not be made again. Only the
//! call is spared: its lookups are asked again, and the host checks its output as it checks any.

use std::sync::Arc;

use fnsmith_object::{LocalHash, Packed, Packer};
use fnsmith_sandbox::{Answer, Called, Lookups, Outcome, Slot};
use fnsmith_sdk::Report;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// For a policy that does not say when its answer changes. It covers the statuses of one roll of pods.
const LIFE_OF_A_RULING: SignedDuration = SignedDuration::from_mins(1);
/// In bytes, for one Function. Without a bound, even a plugin that preflight blocks could fill the operator's memory.
const MAX_PACKED: usize = 32 << 10;

/// The time that a policy is told.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) now: Timestamp,
    /// As its description says.
    pub(crate) reports_expiry: bool,
}

/// The calls of a Function's last two renders that differed, since a rollout goes back and forth between two.
#[derive(Default)]
pub struct Calls {
    known: Vec<Call>,
    has_news: bool,
}

#[derive(Deserialize, Serialize)]
struct Call {
    /// Of the module, its config and the arguments.
    input: LocalHash,
    lookups: Vec<([String; 4], LocalHash)>,
    /// For a policy, the times at which it holds.
    valid: Option<std::ops::Range<Timestamp>>,
    resources: Vec<SavedSlot>,
    report: String,
    log: String,
    /// Whether the last render with a new call had it.
    is_recent: bool,
    #[serde(skip)]
    is_used: bool,
}

#[derive(Deserialize, Serialize)]
enum SavedSlot {
    Unchanged(u32),
    Written(String),
}

impl Calls {
    pub fn unpack(packed: &Packed) -> Self {
        Self { known: postcard::from_bytes(&packed.unpack()).unwrap_or_default(), has_news: false }
    }

    /// What to keep after a render. `None` if that has made no call worth keeping, or they are too large.
    pub fn pack(mut self, packer: &Packer) -> Option<Packed> {
        if !self.has_news {
            return None;
        }
        self.known.retain(|call| call.is_used || call.is_recent);
        self.known.iter_mut().for_each(|call| call.is_recent = call.is_used);
        Some(packer.pack(&postcard::to_allocvec(&self.known).ok()?)).filter(|packed| packed.size() <= MAX_PACKED)
    }

    /// What `call` would give.
    pub(crate) fn recall_or(
        &mut self,
        input: LocalHash,
        moment: Option<Moment>,
        mut lookups: Lookups,
        call: impl FnOnce(Lookups) -> Called<Outcome>,
    ) -> Called<Outcome> {
        let is_in_time =
            |known: &Call| known.valid.as_ref().zip(moment).is_none_or(|(valid, at)| valid.contains(&at.now));
        for known in self.known.iter_mut().filter(|known| known.input == input && is_in_time(known)) {
            // It stops at the first other answer, after which the plugin might ask for other things.
            if known.lookups.iter().all(|(wanted, answer)| hash_of(&lookups(wanted.clone())) == *answer) {
                known.is_used = true;
                return known.replay();
            }
        }
        let asked = Arc::new(Mutex::new(Vec::new()));
        let notes = asked.clone();
        let called = call(Box::new(move |wanted| {
            let answer = lookups(wanted.clone());
            notes.lock().push((wanted, hash_of(&answer)));
            answer
        }));
        // A failure and a long time may both be the node's doing, and preflight measures a slow call again.
        if let Some(outcome) = called.result.as_ref().ok().filter(|_| !called.is_slow) {
            self.has_news = true;
            self.known.push(Call {
                input,
                lookups: std::mem::take(&mut asked.lock()),
                valid: moment.map(|moment| moment.now..end_of_ruling(outcome, moment)),
                resources: outcome.resources.iter().map(SavedSlot::of).collect(),
                report: outcome.report.clone(),
                log: called.log.clone(),
                is_recent: true,
                is_used: true,
            });
        }
        called
    }
}

impl Call {
    fn replay(&self) -> Called<Outcome> {
        let resources = self.resources.iter().map(SavedSlot::slot).collect();
        let result = Ok(Outcome { resources, report: self.report.clone() });
        Called { result, log: self.log.clone(), is_slow: false, work: None }
    }
}

impl SavedSlot {
    fn of(slot: &Slot) -> Self {
        match slot {
            Slot::Unchanged(index) => Self::Unchanged(*index),
            Slot::Written(json) => Self::Written(json.clone()),
        }
    }

    fn slot(&self) -> Slot {
        match self {
            Self::Unchanged(index) => Slot::Unchanged(*index),
            Self::Written(json) => Slot::Written(json.clone()),
        }
    }
}

fn end_of_ruling(outcome: &Outcome, Moment { now, reports_expiry }: Moment) -> Timestamp {
    let report: Report = serde_json::from_str(&outcome.report).unwrap_or_default();
    let latest = if reports_expiry { Timestamp::MAX } else { now.checked_add(LIFE_OF_A_RULING).unwrap_or(now) };
    report.expires.iter().filter_map(|time| time.parse().ok()).fold(latest, Timestamp::min)
}

fn hash_of(answer: &Answer) -> LocalHash {
    let text = match answer {
        Answer::Found(text) | Answer::Denied(text) => text.as_str(),
        Answer::Absent | Answer::Unknown => "",
    };
    LocalHash::of((std::mem::discriminant(answer), text))
}

#[cfg(test)]
mod tests {
    use fnsmith_sandbox::Error;

    use super::*;

    /// One Function in an operator. Its plugin looks up `first`, and then the object that the answer names.
    #[derive(Default)]
    struct Subject {
        packer: Packer,
        packed: Option<Packed>,
        answer: &'static str,
        report: &'static str,
        second: Option<i64>,
        reports_expiry: bool,
        is_slow: bool,
        fails: bool,
        asked: Arc<Mutex<Vec<String>>>,
    }

    impl Subject {
        /// Renders it with one step for each of `inputs`, and gives those that were really called.
        fn render(&mut self, inputs: &str) -> String {
            let mut calls = self.packed.as_ref().map(Calls::unpack).unwrap_or_default();
            let mut made = String::new();
            self.asked.lock().clear();
            for input in inputs.chars() {
                let (answer, asked) = (self.answer, self.asked.clone());
                let lookups = Box::new(move |[.., name]: [String; 4]| {
                    asked.lock().push(name);
                    Answer::Found(answer.into())
                });
                let now = self.second.map(|second| Timestamp::from_second(second).unwrap());
                let moment = now.map(|now| Moment { now, reports_expiry: self.reports_expiry });
                let called = calls.recall_or(LocalHash::of(input), moment, lookups, |mut lookups| {
                    made.push(input);
                    let mut ask = |name: &str| lookups(["", "", "", name].map(String::from));
                    ask("first");
                    ask(answer);
                    let resources = vec![Slot::Unchanged(1), Slot::Written(format!("{input}{answer}"))];
                    let outcome = Outcome { resources, report: self.report.into() };
                    let result = if self.fails { Err(Error::NotWasm) } else { Ok(outcome) };
                    Called { result, log: "said".into(), is_slow: self.is_slow, work: None }
                });
                assert_eq!(called.log, "said");
                if let Ok(Outcome { resources, report }) = called.result {
                    let [Slot::Unchanged(1), Slot::Written(json)] = &resources[..] else { panic!("{resources:?}") };
                    assert_eq!((json, &*report), (&format!("{input}{answer}"), self.report));
                }
            }
            self.packed = calls.pack(&self.packer).or(self.packed.take());
            made
        }
    }

    #[test]
    fn the_last_two_renders_are_known_and_share_their_calls() {
        let mut subject = Subject::default();
        let made = ["ab", "ab", "acd", "ab", "acd", "ae", "acd", "ab"].map(|inputs| subject.render(inputs));
        assert_eq!(made, ["ab", "", "cd", "", "", "e", "", "b"]);
    }

    #[test]
    fn lookups_are_asked_again_and_only_as_the_plugin_would_ask() {
        let mut subject = Subject { answer: "old", ..Subject::default() };
        assert_eq!([subject.render("a"), subject.render("a")], ["a", ""]);
        assert_eq!(*subject.asked.lock(), ["first", "old"]);
        subject.answer = "new";
        assert_eq!(subject.render("a"), "a");
        assert_eq!(*subject.asked.lock(), ["first", "first", "new"]);
        subject.answer = "old";
        assert_eq!(subject.render("a"), "");
    }

    #[test]
    fn a_failure_and_a_slow_call_are_tried_again() {
        for mut subject in
            [Subject { fails: true, ..Subject::default() }, Subject { is_slow: true, ..Subject::default() }]
        {
            assert_eq!([subject.render("a"), subject.render("a")], ["a", "a"]);
        }
    }

    #[test]
    fn a_ruling_ends_when_it_says_or_else_after_a_minute_or_if_the_clock_goes_back() {
        let expiring = r#"{"expires": ["1970-01-01T00:30:00Z", "1970-01-01T00:05:00Z"]}"#;
        for (reports_expiry, report, later, made) in [
            (false, "{}", 69, ""),
            (false, "{}", 70, "a"),
            (true, "{}", 1_000_000, ""),
            (true, "{}", 9, "a"),
            (true, expiring, 299, ""),
            (true, expiring, 300, "a"),
        ] {
            let mut subject = Subject { report, reports_expiry, second: Some(10), ..Subject::default() };
            subject.render("a");
            subject.second = Some(later);
            assert_eq!(subject.render("a"), made, "{report} at {later}");
        }
    }

    #[test]
    fn a_large_output_is_not_kept() {
        let noise: String = (0..2000_u32).map(|index| fnsmith_object::sha256(&index.to_le_bytes())).collect();
        let mut subject = Subject { report: noise.leak(), ..Subject::default() };
        assert_eq!([subject.render("a"), subject.render("a")], ["a", "a"]);
    }
}
