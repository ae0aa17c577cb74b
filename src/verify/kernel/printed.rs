//! Judges what a kernel printed.

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_unstable();
    lines
}

/// How many lines were checked, if the two texts have the same ones. Work-items print in any order.
/// That nothing is printed counts as one line.
pub fn matching_lines(expected: &str, printed: &str) -> Option<u64> {
    let expected = sorted_lines(expected);
    (expected == sorted_lines(printed)).then_some(expected.len().max(1) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_match_in_any_order_but_not_in_any_number() {
        assert_eq!(matching_lines("a\nb\na\n", "b\na\na"), Some(3));
        assert_eq!(matching_lines("a\nb\na\n", "b\na\n"), None);
        assert_eq!(matching_lines("", ""), Some(1));
    }
}
