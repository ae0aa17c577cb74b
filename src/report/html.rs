//! The report as one page. It has no script: filters are checkboxes, and details are link targets.

use super::details::printable;
use super::human::totals;
use super::plots::plots;
use super::{CaseReport, Report};
use crate::run::Status;
use indexmap::{IndexMap, IndexSet};
use std::fmt::Write;

const STYLE: &str = include_str!("page.css");

pub(super) fn escaped(text: &str) -> String {
    html_escape::encode_quoted_attribute(&printable(text)).into()
}

fn class(case: &CaseReport) -> &'static str {
    match case.outcome.status {
        _ if case.is_red() => "red",
        Status::Pass => "pass",
        Status::Skip => "skip",
        _ => "known",
    }
}

fn section(position: usize, case: &CaseReport) -> String {
    let (class, id, headline) = (class(case), escaped(&case.id), escaped(&case.headline()));
    let mut html = format!(
        "<section id=\"c{position}\" class=\"{class}\"><h3><b class=\"{class}\">{}</b> {id}</h3><p>{headline}</p>",
        case.label()
    );
    if case.outcome.status.is_failure() {
        let _ = write!(html, "<pre>{}</pre>", escaped(&case.details()));
    }
    for tally in &case.outcome.outputs {
        // With every element exact there is nothing to draw.
        if let Some(plot) =
            tally.plot.as_ref().filter(|plot| plot.histogram.iter().skip(1).any(|&count| count > 0))
        {
            let _ = write!(html, "<h4>{}</h4>{}", escaped(&tally.name), plots(plot, tally.measure));
        }
    }
    for picture in &case.outcome.pictures {
        let (name, png) = (escaped(&picture.name), escaped(&picture.png));
        let _ = write!(
            html,
            "<figure><figcaption>{name}</figcaption><img alt=\"{name}\" src=\"data:image/png;base64,{png}\"></figure>"
        );
    }
    html + "</section>\n"
}

/// A row for each test, and a column for each type and width.
fn grid(cases: &[(usize, &CaseReport)], types: &IndexSet<&str>) -> String {
    let column = |case: &CaseReport| {
        (types.get_index_of(case.scalar.as_deref().unwrap_or_default()).unwrap_or(0), case.width)
    };
    let columns: std::collections::BTreeSet<_> =
        cases.iter().map(|(_, case)| column(case)).collect();
    let columns: Vec<(usize, u8)> = columns.into_iter().collect();
    let mut rows = IndexMap::<&str, Vec<String>>::new();
    for (position, case) in cases {
        let cell =
            &mut rows.entry(&case.test).or_insert_with(|| vec![String::new(); columns.len()])
                [columns.partition_point(|c| *c < column(case))];
        let _ = write!(
            cell,
            "<a href=\"#c{position}\" class=\"{}\" title=\"{} {}\"></a>",
            class(case),
            case.label(),
            escaped(&case.id)
        );
    }
    let mut html = String::from("<table><tr><th>");
    for same in columns.chunk_by(|a, b| a.0 == b.0) {
        let _ = write!(
            html,
            "<th class=\"t{}\" colspan=\"{}\">{}",
            same[0].0,
            same.len(),
            escaped(types[same[0].0])
        );
    }
    html += "<tr><th>";
    html.extend(columns.iter().map(|(scalar, width)| format!("<th class=\"t{scalar}\">{width}")));
    for (test, cells) in rows {
        let _ = write!(html, "\n<tr class=\"test\"><th>{}", escaped(test));
        html.extend(
            columns
                .iter()
                .zip(cells)
                .map(|((scalar, _), cell)| format!("<td class=\"t{scalar}\">{cell}")),
        );
    }
    html + "</table>\n"
}

/// An item for each test and kind of failure on one device, with its rule and a link to a case.
fn fault_list(report: &Report, device: usize) -> String {
    let mut items = String::new();
    for fault in report.faults().iter().filter(|fault| fault.first.device == device) {
        let _ = write!(
            items,
            "<li><a href=\"#c{}\">{}</a>: {}",
            fault.position,
            escaped(&fault.first.test),
            escaped(&fault.description())
        );
        for rule in &fault.rules {
            let _ = write!(items, "<br><small>{}</small>", escaped(&rule.to_string()));
        }
        items += "</li>\n";
    }
    if items.is_empty() { items } else { format!("<ul class=\"faults\">{items}</ul>") }
}

impl Report {
    pub fn html(&self) -> String {
        let types: IndexSet<&str> =
            self.cases.iter().map(|case| case.scalar.as_deref().unwrap_or_default()).collect();
        let (mut filters, mut hidden) = (String::new(), String::new());
        let statuses = [
            ("red", "failed"),
            ("known", "known failures"),
            ("pass", "passed"),
            ("skip", "skipped"),
        ];
        for (class, word) in statuses {
            let _ = write!(
                filters,
                "<label><input type=\"checkbox\" id=\"show-{class}\" checked><b class=\"{class}\">{word}</b></label>"
            );
        }
        for (position, name) in types.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            let _ = write!(
                filters,
                "<label><input type=\"checkbox\" id=\"show-t{position}\" checked>{}</label>",
                escaped(name)
            );
            let _ = writeln!(
                hidden,
                "body:has(#show-t{position}:not(:checked)) .t{position} {{ display: none }}"
            );
        }
        let mut body = String::new();
        for (position, device) in self.devices.iter().enumerate() {
            let _ = write!(body, "<h2>{}</h2>", escaped(&device.to_string()));
            body += &fault_list(self, position);
            let cases: Vec<_> =
                self.cases.iter().enumerate().filter(|(_, case)| case.device == position).collect();
            body.extend(
                cases
                    .chunk_by(|a, b| a.1.id.split('/').next() == b.1.id.split('/').next())
                    .map(|spec| grid(spec, &types)),
            );
        }
        let sections: String =
            self.cases.iter().enumerate().map(|(position, case)| section(position, case)).collect();
        let not_run =
            if self.not_run > 0 { format!("; {} not run", self.not_run) } else { String::new() };
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">\n\
             <title>ocl-spec report</title><style>{STYLE}{hidden}</style>\n\
             <header><h1>ocl-spec</h1><p>{}{not_run}; {:.2} s, seed {}</p><p>{filters}</p></header>\n\
             <main>{body}</main>\n<aside><p>Choose a square to see its case. Until then, these are the failures.</p>\n{sections}</aside></html>\n",
            totals(&self.cases),
            self.seconds,
            self.seed,
        )
    }
}
