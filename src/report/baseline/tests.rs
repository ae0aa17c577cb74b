use super::{Baseline, Change};
use crate::plan::Shard;
use crate::report::{CaseReport, Report};
use crate::run::{Outcome, Settings, Status, Symptom};

fn case(id: &str, outcome: Outcome) -> CaseReport {
    CaseReport { id: id.into(), outcome, ..CaseReport::default() }
}

fn ended(id: &str, status: Status) -> CaseReport {
    case(id, Outcome::new(status, "why"))
}

fn judged(id: &str, mismatches: u64, checked: u64) -> CaseReport {
    let outcome = match mismatches {
        0 => Outcome::default(),
        _ => Outcome::failure(Symptom::WrongValue, "wrong"),
    };
    case(id, Outcome { mismatches, checked, ..outcome })
}

fn with(symptom: Symptom, mut case: CaseReport) -> CaseReport {
    case.outcome.symptoms.insert(symptom);
    case
}

fn run(cases: impl IntoIterator<Item = CaseReport>) -> Report {
    let cases = cases.into_iter().collect();
    Report { seed: 1, count: Settings::DEFAULT_COUNT, cases, ..Report::default() }
}

fn change(text: &str, run: &Report) -> Option<Change> {
    let comparison = Baseline::parse(text).unwrap().compare(&run.cases[0], run);
    comparison.map(|comparison| comparison.change)
}

/// Also checks that the same run is green against what was saved.
fn saved(text: &str, run: &Report, all_ids: &[&str]) -> String {
    let all_ids: Vec<String> = all_ids.iter().map(|id| id.to_string()).collect();
    let text = Baseline::parse(text).unwrap().updated(run, &all_ids);
    let baseline = Baseline::parse(&text).unwrap();
    for case in &run.cases {
        let change = baseline.compare(case, run).map(|comparison| comparison.change);
        assert!(matches!(change, None | Some(Change::Known)), "{} in\n{text}", case.id);
    }
    text
}

const EMPTY: &str = "version = 1\n";

const KNOWN: &str = r#"version = 1
seed = 1

# above the group
[[known]]
status = "fail" # beside the status
symptoms = ["wrong-value"]
reason = "bug 12"
[known.cases]
# above the case
"t/a" = [1, 100] # beside the case
"#;

const COMMENTS: [&str; 5] =
    ["above the group", "beside the status", "above the case", "beside the case", "bug 12"];

#[test]
fn every_change_of_status_is_red() {
    for before in Status::ALL {
        let text = saved(EMPTY, &run([ended("t/a", before)]), &[]);
        for after in Status::ALL {
            let now = run([ended("t/a", after)]);
            let is_green = matches!(change(&text, &now), None | Some(Change::Known));
            assert_eq!(is_green, before == after, "{before:?} to {after:?}");
            saved(&text, &now, &[]);
        }
    }
}

#[test]
fn a_symptom_that_comes_or_goes_is_red() {
    let stray = run([with(Symptom::StrayWrite, judged("t/a", 1, 100))]);
    assert_eq!(change(KNOWN, &stray), Some(Change::Worse));
    let text = saved(KNOWN, &stray, &[]);
    assert!(text.contains(r#"symptoms = ["wrong-value", "stray-write"]"#), "{text}");
    let plain = run([judged("t/a", 1, 100)]);
    assert_eq!(change(&text, &plain), Some(Change::Worse));
    assert_eq!(change(&text, &Report { seed: 2, ..plain }), Some(Change::Known));
}

#[test]
fn an_entry_without_symptoms_excuses_only_wrong_results() {
    let old = KNOWN.replace("symptoms = [\"wrong-value\"]\n", "");
    let plain = run([judged("t/a", 1, 100)]);
    assert_eq!(change(&old, &plain), Some(Change::Known));
    for symptom in
        [Symptom::StrayWrite, Symptom::ChangedInput, Symptom::WrongPrintf, Symptom::Flaky]
    {
        let now = run([with(symptom, judged("t/a", 1, 100))]);
        assert_eq!(change(&old, &now), Some(Change::Worse), "{symptom:?}");
    }
    assert!(saved(&old, &plain, &[]).contains("symptoms = [\"wrong-value\"]"));
}

#[test]
fn counts_are_exact_for_the_same_inputs_and_statistical_for_others() {
    let at = |seed, wrong| change(KNOWN, &Report { seed, ..run([judged("t/a", wrong, 100)]) });
    assert_eq!(at(1, 2), Some(Change::Worse));
    assert_eq!(at(2, 2), Some(Change::Known));
    assert_eq!(at(2, 100), Some(Change::Worse));
}

#[test]
fn saving_from_other_inputs_keeps_the_counts() {
    let other_seed = |wrong| Report { seed: u64::MAX, ..run([judged("t/a", wrong, 100)]) };
    let other_count = |wrong| Report { count: 50, ..run([judged("t/a", wrong, 50)]) };
    let shard = |wrong| Report {
        shard: Some(Shard { index: 1, of: 2 }),
        ..run([CaseReport { partial: true, ..judged("t/a", wrong, 50) }])
    };
    for alike in [other_seed(3), other_count(2), shard(1), shard(0)] {
        assert_eq!(saved(KNOWN, &alike, &[]), KNOWN);
    }
    for unlike in [other_seed(0), other_seed(100), other_count(0), other_count(50), shard(50)] {
        let text = saved(KNOWN, &unlike, &[]);
        assert_eq!(change(&text, &run([judged("t/a", 1, 100)])), Some(Change::Known), "{text}");
        assert_eq!(change(&text, &run([judged("t/a", 2, 100)])), Some(Change::Worse), "{text}");
    }
}

#[test]
fn another_status_from_other_inputs_loses_no_count_and_no_reason() {
    let crashed = saved(KNOWN, &Report { seed: 2, ..run([ended("t/a", Status::Crash)]) }, &[]);
    assert!(crashed.contains("[1, 100]"), "{crashed}");
    let short = Report { count: 5, ..run([judged("t/a", 0, 5)]) };
    assert_eq!(Baseline::parse(&crashed).unwrap().updated(&short, &[]), crashed);
}

#[test]
fn a_file_with_no_counts_is_for_the_run_that_saves_it() {
    let by_hand = KNOWN.replace("[1, 100]", "[]");
    let text = saved(&by_hand, &Report { count: 5, ..run([judged("t/a", 0, 5)]) }, &[]);
    assert!(text.contains("count = 5") && !text.contains("t/a"), "{text}");
}

#[test]
fn saving_from_the_usual_inputs_replaces_the_counts() {
    let resized = saved(KNOWN, &run([judged("t/a", 7, 200)]), &[]);
    assert_eq!(resized, KNOWN.replace("[1, 100]", "[7, 200]"));
    assert!(!saved(KNOWN, &run([judged("t/a", 0, 100)]), &[]).contains("t/a"));
}

#[test]
fn a_new_failure_is_counted_whatever_the_seed() {
    let text = saved(KNOWN, &Report { seed: 5, ..run([judged("t/b", 3, 100)]) }, &[]);
    assert!(text.contains("\"t/b\" = [3, 100, 5]"), "{text}");
}

#[test]
fn a_case_that_was_only_built_did_not_run() {
    let built = |id| case(id, Outcome::built_only());
    assert_eq!(saved(KNOWN, &run([built("t/a"), built("t/b")]), &[]), KNOWN);
    let broken = saved(EMPTY, &run([ended("t/a", Status::BuildError)]), &[]);
    assert_eq!(change(&broken, &run([built("t/a")])), Some(Change::UnexpectedPass));
}

#[test]
fn comments_follow_a_case_that_changes_status() {
    let text = saved(KNOWN, &run([ended("t/a", Status::Crash)]), &[]);
    assert!(COMMENTS.iter().all(|comment| text.contains(comment)), "{text}");
    assert_eq!(text.matches("[[known]]").count(), 1);
}

#[test]
fn a_glob_stays_for_the_cases_that_did_not_run() {
    let glob = KNOWN.replace("\"t/a\" = [1, 100]", "\"t/*\" = []");
    let all = ["t/a", "t/b", "t/c"];
    let text = saved(&glob, &run([judged("t/a", 0, 100), judged("t/b", 4, 100)]), &all);
    assert_eq!(change(&text, &run([judged("t/a", 1, 100)])), Some(Change::NewFailure));
    assert_eq!(change(&text, &run([judged("t/b", 5, 100)])), Some(Change::Worse));
    assert_eq!(change(&text, &run([judged("t/c", 9, 100)])), Some(Change::Known));

    let whole = run([judged("t/a", 0, 100), judged("t/b", 4, 100), judged("t/c", 9, 100)]);
    let text = saved(&text, &whole, &all);
    assert!(!text.contains('*') && !text.contains("t/a"), "{text}");
    assert!(COMMENTS.iter().all(|comment| text.contains(comment)), "{text}");
}

#[test]
fn inline_tables_are_updated_too() {
    let inline = r#"version = 1
known = [{ status = "fail", reason = "bug 12", cases = { "t/a" = [], "t/b" = [1, 9] } }]"#;
    let text = saved(inline, &run([judged("t/a", 2, 100)]), &[]);
    assert!(text.contains("[2, 100]") && text.contains("[1, 9]"), "{text}");
}

#[test]
fn a_malformed_count_is_refused() {
    for counts in ["[1]", "[-1, 5]", "[1, 2, 3, 4]", "7"] {
        let error = Baseline::parse(&KNOWN.replace("[1, 100]", counts)).err().unwrap();
        assert!(error.to_string().contains("[wrong, checked]"), "{error}");
    }
}
