//! Small pieces of text that every form of the report shares.

use crate::verify::Measure;
use console::Alignment;

/// Text from a spec, a kernel or a driver, without the characters that would act on a terminal.
pub fn printable(text: &str) -> String {
    without_control_characters(&console::strip_ansi_codes(text))
}

/// Replaces the characters that neither a terminal nor XML takes as text.
pub(super) fn without_control_characters(text: &str) -> String {
    let is_forbidden = |c: char| match c {
        '\n' | '\t' => false,
        '\u{fffe}' | '\u{ffff}' => true,
        _ => c.is_control(),
    };
    text.replace('\r', "").replace(is_forbidden, "\u{fffd}")
}

/// Such as `1 case` or `12 cases`.
pub(super) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `0.51 ulp`.
pub(super) fn error_text(error: f64, measure: Measure) -> String {
    let needs_exponent = error >= 1e6 || (error < 0.005 && error > 0.0);
    let number = if needs_exponent { format!("{error:.1e}") } else { format!("{error:.2}") };
    match measure {
        Measure::Ulp => format!("{number} ulp"),
        Measure::Limit => format!("{number}× the limit"),
    }
}

/// Rows of cells in columns. The first `numeric_columns` are aligned to the right.
pub(super) fn aligned(rows: &[Vec<String>], numeric_columns: usize) -> String {
    let width_of = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| console::measure_text_width(cell)).max()
    };
    let widths: Vec<usize> = (0..).map_while(width_of).collect();
    let mut text = String::new();
    for row in rows {
        let mut cells = Vec::new();
        for (column, cell) in row.iter().enumerate() {
            let side = if column < numeric_columns { Alignment::Right } else { Alignment::Left };
            cells.push(console::pad_str(cell, widths[column], side, None));
        }
        text += cells.join("  ").trim_end();
        text += "\n";
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printable_text_cannot_act_on_a_terminal() {
        assert_eq!(printable("a\u{1b}[2Jb\r\n\tc\u{7}é"), "ab\n\tc\u{fffd}é");
    }

    #[test]
    fn errors_far_from_one_get_an_exponent() {
        assert_eq!(error_text(0.0, Measure::Ulp), "0.00 ulp");
        assert_eq!(error_text(0.001, Measure::Limit), "1.0e-3× the limit");
        assert_eq!(error_text(2e6, Measure::Ulp), "2.0e6 ulp");
    }

    #[test]
    fn numbers_go_to_the_right_and_short_rows_end_early() {
        let rows = [vec!["index", "x", "note"], vec!["7", "1.5"]];
        let rows = rows.map(|row| row.into_iter().map(String::from).collect());
        assert_eq!(aligned(&rows, 1), "index  x    note\n    7  1.5\n");
    }
}
