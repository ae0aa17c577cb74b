//! Makes the inputs of one chunk, laid out as the kernel reads them.

use crate::diagnostic::Problem;
use crate::input::{PAGE, PageMaker};
use crate::plan::ColumnLayout;
use crate::spec::model::Oracle;
use crate::verify::fill_arbitrary;
use std::ops::Range;

/// Sets `bytes` to the guard zones and columns of `layout`, with the inputs of the case's `rows`.
/// The layout may have more rows than those, which repeat the last.
pub(super) fn generate(
    oracle: &Oracle,
    page_maker: &mut PageMaker,
    rows: Range<u64>,
    layout: &ColumnLayout,
    bytes: &mut Vec<u8>,
) -> Result<(), Problem> {
    bytes.resize(layout.bytes(), 0);
    for (key, zone) in (0..).zip(layout.guards()) {
        fill_arbitrary(&mut bytes[zone], key);
    }
    let count = (rows.end - rows.start) as usize;
    for start in (0..count).step_by(PAGE) {
        let is_filled = page_maker.fill(rows.start + start as u64);
        if !is_filled && let Some(precondition) = &oracle.precondition {
            let message = "no input meets `where`, so nothing can be checked";
            let help = "give the arguments a `range` or `hard` values that meet it";
            return Err(Problem::new(&precondition.span, message).help(help));
        }
        for (column, scalar) in layout.scalars.iter().enumerate() {
            let page = &mut bytes[layout.column(column)][start * scalar.size()..];
            scalar.pack(&page_maker.page[column], page, scalar.size());
        }
    }
    for (column, scalar) in layout.scalars.iter().enumerate() {
        let (counted, filler) = bytes[layout.column(column)].split_at_mut(count * scalar.size());
        let last = &counted[counted.len() - scalar.size()..];
        for copy in filler.chunks_mut(scalar.size()) {
            copy.copy_from_slice(last);
        }
    }
    Ok(())
}
