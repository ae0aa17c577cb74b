//! The bar charts of one output's errors.

use crate::report::text::error_text;
use crate::verify::{Measure, Plot, Tally};

/// The size of a chart, in SVG's units.
pub(super) const WIDTH: f64 = 384.0;
pub(super) const HEIGHT: f64 = 90.0;

pub(super) struct PlottedOutput<'a> {
    pub name: &'a str,
    pub charts: [Chart<'a>; 2],
}

pub(super) struct Chart<'a> {
    pub caption: String,
    /// Later ones are drawn over earlier ones.
    pub series: Vec<Bars>,
    /// The labels under the chart, evenly spaced.
    pub ticks: Vec<&'a str>,
}

/// Bars of one colour.
pub(super) struct Bars {
    /// Its name in `page.css`.
    pub class: &'static str,
    /// From 0 to 1.
    heights: Vec<f64>,
}

impl Bars {
    /// All bars as the data of one SVG path. The least bar that is not empty can still be seen.
    pub fn path(&self) -> String {
        let step = WIDTH / self.heights.len().max(1) as f64;
        let width = step - 1.0;
        let mut path = String::new();
        for (position, &share) in self.heights.iter().enumerate() {
            if share > 0.0 {
                let left = position as f64 * step;
                let height = (share * HEIGHT).max(1.0);
                path += &format!("M{left:.0} {HEIGHT}v-{height:.0}h{width:.0}V{HEIGHT}");
            }
        }
        path
    }
}

impl PlottedOutput<'_> {
    /// `None` if every element is exact, since there is then nothing to draw.
    pub fn of(tally: &Tally) -> Option<PlottedOutput<'_>> {
        let plot = tally.plot.as_ref()?;
        let has_errors = plot.histogram.iter().skip(1).any(|&count| count > 0);
        has_errors.then(|| PlottedOutput {
            name: &tally.name,
            charts: [errors_by_input(plot, tally.measure), histogram(plot, tally.measure)],
        })
    }
}

fn errors_by_input(plot: &Plot, measure: Measure) -> Chart<'_> {
    let top = plot.largest.iter().copied().fold(0.0, f64::max);
    let heights: Vec<f64> = plot.largest.iter().map(|error| error / top).collect();
    // An element can be wrong by no amount, as a NaN is. Its bar is then drawn in full.
    let red_height = |(&wrong, &height)| match wrong {
        0 => 0.0,
        _ if height > 0.0 => height,
        _ => 1.0,
    };
    let red_heights = plot.wrong.iter().zip(&heights).map(red_height).collect();
    Chart {
        caption: format!(
            "Largest error against {}, up to {}; red has wrong elements",
            plot.axis,
            error_text(top, measure)
        ),
        series: vec![
            Bars { class: "error", heights },
            Bars { class: "wrong", heights: red_heights },
        ],
        ticks: plot.ends.iter().map(String::as_str).collect(),
    }
}

fn histogram(plot: &Plot, measure: Measure) -> Chart<'_> {
    let logarithms: Vec<f64> = plot.histogram.iter().map(|&count| (count as f64).ln_1p()).collect();
    let top = logarithms.iter().copied().fold(0.0, f64::max);
    let heights = logarithms.iter().map(|logarithm| logarithm / top).collect();
    let unit = match measure {
        Measure::Ulp => "ulp",
        Measure::Limit => "limits",
    };
    Chart {
        caption: format!("Elements by error in {unit}, on log scales"),
        series: vec![Bars { class: "error", heights }],
        ticks: vec!["0", "1/16", "1", "16", "more"],
    }
}

#[cfg(test)]
mod tests {
    use super::Bars;

    #[test]
    fn empty_bars_are_left_out_and_tiny_ones_are_seen() {
        let series = Bars { class: "error", heights: vec![1.0, 0.0, 1e-9, f64::NAN] };
        assert_eq!(series.path(), "M0 90v-90h95V90M192 90v-1h95V90");
    }
}
