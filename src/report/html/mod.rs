//! The report as one page. It has no script: filters are checkboxes, and details are link targets.
//!
//! This file arranges the cases, and `page.html` has the markup. The template escapes every value.

mod plots;

use super::groups::RedGroup;
use super::label::{Label, totals};
use super::text::without_control_characters;
use super::{CaseReport, Report};
use crate::run::Status;
use askama::Template;
use indexmap::{IndexMap, IndexSet};
use plots::PlottedOutput;
use std::collections::BTreeSet;

#[derive(Template)]
#[template(path = "report/html/page.html")]
struct HtmlPage<'a> {
    report: &'a Report,
    totals: String,
    type_filters: Vec<TypeFilter<'a>>,
    devices: Vec<DeviceSection<'a>>,
    squares: Vec<Square<'a>>,
}

/// A checkbox that hides the columns of one type.
struct TypeFilter<'a> {
    position: usize,
    name: &'a str,
}

struct DeviceSection<'a> {
    title: String,
    groups: Vec<RedGroup<'a>>,
    /// One for each spec.
    grids: Vec<Grid<'a>>,
}

/// A row for each test, and a column for each type and width.
struct Grid<'a> {
    headings: Vec<TypeHeading<'a>>,
    columns: Vec<GridColumn>,
    /// By test. A cell has several squares if the test has a matrix.
    rows: IndexMap<&'a str, Vec<Vec<Square<'a>>>>,
}

struct TypeHeading<'a> {
    name: &'a str,
    type_position: usize,
    columns: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct GridColumn {
    type_position: usize,
    width: u8,
}

/// A case, with its position in the report, by which its square links to its details.
#[derive(Clone, Copy)]
struct Square<'a> {
    position: usize,
    case: &'a CaseReport,
}

#[derive(Clone, Copy)]
enum SquareColour {
    Red,
    Known,
    Pass,
    Skip,
}

impl SquareColour {
    const ALL: [SquareColour; 4] =
        [SquareColour::Red, SquareColour::Known, SquareColour::Pass, SquareColour::Skip];

    /// Its name in `page.css`.
    fn class(&self) -> &'static str {
        match self {
            SquareColour::Red => "red",
            SquareColour::Known => "known",
            SquareColour::Pass => "pass",
            SquareColour::Skip => "skip",
        }
    }

    fn legend(&self) -> &'static str {
        match self {
            SquareColour::Red => "failed",
            SquareColour::Known => "known failures",
            SquareColour::Pass => "passed",
            SquareColour::Skip => "skipped",
        }
    }
}

impl<'a> Square<'a> {
    fn class(&self) -> &'static str {
        let colour = match self.case.typed_label() {
            _ if self.case.is_red() => SquareColour::Red,
            Label::Status(Status::Pass) => SquareColour::Pass,
            Label::Status(Status::Skip) | Label::Built => SquareColour::Skip,
            Label::Status(_) | Label::Known => SquareColour::Known,
        };
        colour.class()
    }

    fn plotted_outputs(&self) -> Vec<PlottedOutput<'a>> {
        self.case.outcome.outputs.iter().filter_map(PlottedOutput::of).collect()
    }
}

/// The cases of tests without `types` share a column with an empty name.
fn type_name(case: &CaseReport) -> &str {
    case.scalar.as_deref().unwrap_or("")
}

impl<'a> Grid<'a> {
    fn new(squares: &[Square<'a>], types: &IndexSet<&'a str>) -> Grid<'a> {
        let column_of = |square: &Square| GridColumn {
            type_position: types.get_index_of(type_name(square.case)).expect("all are listed"),
            width: square.case.width,
        };
        let columns = Vec::from_iter(squares.iter().map(column_of).collect::<BTreeSet<_>>());

        let mut rows = IndexMap::new();
        for square in squares {
            let empty_row = || vec![Vec::new(); columns.len()];
            let row = rows.entry(square.case.test.as_str()).or_insert_with(empty_row);
            let column = columns.binary_search(&column_of(square)).expect("all are listed");
            row[column].push(*square);
        }

        let mut headings = Vec::new();
        for of_one_type in columns.chunk_by(|a, b| a.type_position == b.type_position) {
            let type_position = of_one_type[0].type_position;
            let name = types[type_position];
            headings.push(TypeHeading { name, type_position, columns: of_one_type.len() });
        }
        Grid { headings, columns, rows }
    }
}

impl<'a> HtmlPage<'a> {
    fn new(report: &'a Report) -> HtmlPage<'a> {
        let types: IndexSet<&str> = report.cases.iter().map(type_name).collect();
        let type_filters = (types.iter().enumerate())
            .filter(|(_, name)| !name.is_empty())
            .map(|(position, name)| TypeFilter { position, name })
            .collect();
        let squares: Vec<Square> = (report.cases.iter().enumerate())
            .map(|(position, case)| Square { position, case })
            .collect();

        let mut devices = Vec::new();
        for (position, device) in report.devices.iter().enumerate() {
            let mut groups = report.red_groups();
            groups.retain(|group| group.first.device == position);
            let mut own_squares = squares.clone();
            own_squares.retain(|square| square.case.device == position);
            let by_spec = own_squares.chunk_by(|a, b| a.case.spec_name() == b.case.spec_name());
            let grids = by_spec.map(|squares| Grid::new(squares, &types)).collect();
            devices.push(DeviceSection { title: device.to_string(), groups, grids });
        }
        HtmlPage { report, totals: totals(&report.cases), type_filters, devices, squares }
    }
}

impl Report {
    /// As one page that needs no other file.
    pub fn html(&self) -> String {
        without_control_characters(&HtmlPage::new(self).to_string())
    }
}

#[cfg(test)]
mod tests {
    use crate::report::examples::{case, report_of};
    use crate::run::Status;

    #[test]
    fn a_users_text_stays_text() {
        let html = report_of([case("t/\"><script>\u{1b}[31m", Status::Fail)]).html();
        assert!(html.contains("t/&#34;&#62;&#60;script&#62;"), "{html}");
        assert!(!html.contains("<script") && !html.contains('\u{1b}'));
    }

    #[test]
    fn each_spec_has_a_grid_and_each_square_links_to_its_case() {
        let cases = [("a/x", Status::Pass), ("a/y", Status::Fail), ("b/x", Status::Skip)];
        let html = report_of(cases.map(|(id, status)| case(id, status))).html();
        assert_eq!(html.matches("<table>").count(), 2);
        assert!(html.contains(r##"<a href="#c1" class="red" title="fail a/y">"##), "{html}");
        assert!(html.contains(r#"<section id="c2" class="skip">"#), "{html}");
    }
}
