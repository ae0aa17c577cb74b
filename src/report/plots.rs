//! The SVG plots of one output's errors.

use super::details::error_text;
use super::html::escaped;
use crate::verify::{Measure, Plot};

const WIDTH: f64 = 384.0;
const HEIGHT: f64 = 90.0;

/// One path of bars, with heights from 0 to 1.
fn bars(heights: &[f64], class: &str) -> String {
    let step = WIDTH / heights.len().max(1) as f64;
    let bar = |(position, height): (usize, &f64)| {
        format!(
            "M{:.0} {HEIGHT}v-{:.0}h{:.0}V{HEIGHT}",
            position as f64 * step,
            (height * HEIGHT).max(1.0),
            step - 1.0
        )
    };
    let path: String =
        heights.iter().enumerate().filter(|(_, height)| **height > 0.0).map(bar).collect();
    format!("<path class=\"{class}\" d=\"{path}\"/>")
}

fn figure(caption: &str, paths: &str, ticks: &[&str]) -> String {
    let ticks: String =
        ticks.iter().map(|tick| format!("<span>{}</span>", escaped(tick))).collect();
    format!(
        "<figure><figcaption>{}</figcaption><svg viewBox=\"0 0 {WIDTH} {HEIGHT}\">{paths}</svg><div>{ticks}</div></figure>",
        escaped(caption)
    )
}

pub(super) fn plots(plot: &Plot, measure: Measure) -> String {
    let top = plot.largest.iter().copied().fold(0.0, f64::max);
    let heights: Vec<f64> = plot.largest.iter().map(|error| error / top).collect();
    let wrong = plot.wrong.iter().zip(&heights).map(|(&wrong, &height)| {
        if wrong == 0 {
            0.0
        } else if height > 0.0 {
            height
        } else {
            1.0
        }
    });
    let caption = format!(
        "Largest error against {}, up to {}; red has wrong elements",
        plot.axis,
        error_text(top, measure)
    );
    let by_input = figure(
        &caption,
        &(bars(&heights, "error") + &bars(&wrong.collect::<Vec<_>>(), "wrong")),
        &[&plot.ends[0], &plot.ends[1]],
    );
    let most = plot.histogram.iter().max().map_or(1.0, |&most| (most as f64).ln_1p());
    let counts: Vec<f64> =
        plot.histogram.iter().map(|&count| (count as f64).ln_1p() / most).collect();
    let caption = format!(
        "Elements by error in {}, on log scales",
        if measure == Measure::Ulp { "ulp" } else { "limits" }
    );
    by_input + &figure(&caption, &bars(&counts, "error"), &["0", "1/16", "1", "16", "more"])
}
