use std::convert::Infallible;

use yarnsim::plan::{Boundary, Difference, Estimate, Verdict};

#[test]
fn intervals_follow_students_t() {
    // With samples of -1 and 1 in equal numbers, the margin is t / sqrt(n - 1).
    for (count, t) in [(2, 12.706), (10, 2.262), (12, 2.201), (30, 2.045), (1000, 1.962)] {
        let samples: Vec<f64> = [-1.0, 1.0].into_iter().cycle().take(count).collect();
        let margin = Estimate::of(&samples).unwrap().margin.unwrap();
        assert!((margin * (count as f64 - 1.0).sqrt() - t).abs() < 0.001, "{count} samples");
    }
    assert_eq!(Estimate::of(&[5.0]), Some(Estimate { mean: 5.0, margin: None }));
}

#[test]
fn pairing_finds_a_steady_gain_and_does_not_sell_noise_as_one() {
    let verdict = |after: [i64; 3]| Difference::between(&[100, 500, 900], &after, |s| Some(s * 1000)).unwrap().verdict;
    assert_eq!(verdict([80, 478, 881]), Verdict::Better);
    assert_eq!(verdict([20, 540, 879]), Verdict::WithinNoise);
    assert_eq!(verdict([101, 501, 901]), Verdict::Same);
}

fn search(start: u32, passes: impl Fn(u32) -> bool) -> Boundary {
    Boundary::find(1..=1000, start, start / 4, |number| Ok::<_, Infallible>(passes(number))).unwrap()
}

#[test]
fn the_boundary_is_found_from_any_start_in_few_tests() {
    for answer in [1, 2, 37, 400, 1000] {
        for start in [1, 30, 400, 1000] {
            let boundary = search(start, |number| number >= answer);
            assert_eq!(boundary.least, Some(answer));
            assert!(boundary.tested.len() < 30);
        }
    }
    assert_eq!(search(10, |_| false).least, None);
}

#[test]
fn a_ragged_boundary_is_looked_past_and_reported() {
    for start in [5, 41, 300] {
        let boundary = search(start, |number| number >= 40 || number == 37);
        assert_eq!((boundary.least, boundary.failures_above()), (Some(37), vec![38, 39]));
    }
}
