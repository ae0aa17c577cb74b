//! Reads the reports that Oclgrind writes to standard error, and drops those that accuse a kernel
//! of nothing that OpenCL forbids.
//!
//! A report has a title at the margin, and indented lines below it. For each access these have the
//! work-item, the LLVM instruction and the line of source.

use indexmap::{IndexMap, IndexSet};
use std::io::BufRead;

/// Something whose effect OpenCL leaves undefined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hazard {
    InvalidRead,
    InvalidWrite,
    Misaligned,
    ReadWriteRace,
    WriteWriteRace,
    /// The work-items of a group do not all reach the same barrier or copy.
    Divergence,
    /// An asynchronous copy is not waited for, or a wait is for no copy.
    BadWait,
}

/// The words by which a title tells its hazard. The first that it has count.
const TITLES: [(&str, Hazard); 9] = [
    ("Invalid read", Hazard::InvalidRead),
    ("Invalid write", Hazard::InvalidWrite),
    ("is not aligned to the pointed type", Hazard::Misaligned),
    ("Unaligned address", Hazard::Misaligned),
    ("Read-write data race", Hazard::ReadWriteRace),
    ("Write-write data race", Hazard::WriteWriteRace),
    ("Work-group divergence detected", Hazard::Divergence),
    ("finished without waiting for events", Hazard::BadWait),
    ("Invalid wait event", Hazard::BadWait),
];

/// A line as the compiler names it. It may have cut folders off the start of the file's path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CodeLine {
    pub file: String,
    pub line: usize,
}

impl CodeLine {
    /// From `At line 3 (column 5) of a.cl:`. Line 0 is that of an instruction which has none.
    fn parse(text: &str) -> Option<CodeLine> {
        let (line, rest) = text.strip_prefix("At line ")?.split_once(' ')?;
        let file = rest.split_once("of ")?.1.strip_suffix(':')?;
        Some(CodeLine { file: file.into(), line: line.parse().ok().filter(|&line| line > 0)? })
    }
}

/// One of the one or two operations that a report is about.
#[derive(Debug, Default)]
struct Operation {
    /// The global id, such as `(1,0,0)`. A copy that a whole group makes has none.
    work_item: Option<String>,
    instruction: String,
    line: Option<CodeLine>,
}

#[derive(Debug, Default)]
struct LogEntry {
    title: String,
    body: Vec<String>,
}

impl LogEntry {
    fn operations(&self) -> Vec<Operation> {
        let mut operations = Vec::new();
        let mut work_item = None;
        for (position, text) in self.body.iter().enumerate() {
            let has_line = text.starts_with("At line ");
            if text == "(location unknown)" {
                operations.push(Operation::default());
            } else if has_line || text == "Debugging information not available." {
                let instruction = self.body[position.saturating_sub(1)].clone();
                let line = CodeLine::parse(text);
                operations.push(Operation { work_item: work_item.take(), instruction, line });
            } else if let Some((_, id)) = text.split_once(" Global(") {
                work_item = id.split_once(')').map(|(id, _)| format!("({id})"));
            }
        }
        operations
    }

    /// The address space that the title names.
    fn memory(&self) -> Option<&'static str> {
        let is_named = |space: &&str| self.title.contains(&format!(" at {space} memory"));
        ["global", "local", "constant", "private"].into_iter().find(is_named)
    }

    /// Whether a race between a read and a write is none in the code as it was written.
    fn is_false_race(&self, operations: &[Operation]) -> bool {
        let any = |holds: fn(&Operation) -> bool| operations.iter().any(holds);
        // The optimizer reads a variable ahead of the `if` that guards it, and drops the value.
        let is_speculated = any(|one| one.line.is_none() && one.instruction.contains("= load "));
        // OpenCL C 1.2 has no atomic load. A loop around `atomic_cmpxchg` begins with a plain one,
        // and the exchange then checks the value.
        let is_exchange_loop = any(|one| one.instruction.contains("_cmpxchg"))
            && any(|one| one.instruction.contains("= load "));
        // Oclgrind takes `wait_group_events` to order only local memory, though the copy is then
        // complete in global memory too.
        let is_after_copy =
            self.memory() == Some("global") && any(|one| one.instruction.is_empty());
        is_speculated || is_exchange_loop || is_after_copy
    }
}

/// The first report of one hazard at one place.
#[derive(Clone, Debug, PartialEq)]
pub struct OclgrindFinding {
    pub hazard: Hazard,
    /// Such as `local`.
    pub memory: Option<&'static str>,
    /// Of the operations that have one. A race has the write last.
    pub lines: Vec<CodeLine>,
    /// Global ids, such as `(1,0,0)`, in the same order.
    pub work_items: Vec<String>,
}

#[derive(Debug, Default)]
pub struct OclgrindLog {
    findings: IndexMap<(Hazard, Vec<CodeLine>), OclgrindFinding>,
    /// Where Oclgrind gave up on a kernel, in its words.
    pub fatal_errors: IndexSet<String>,
    /// Whether anything counts toward the limit on reports.
    pub has_reports: bool,
    /// Whether that limit was reached.
    pub is_cut_short: bool,
}

impl OclgrindLog {
    pub fn read(log: impl BufRead) -> OclgrindLog {
        let mut read = OclgrindLog::default();
        let mut entry = LogEntry::default();
        for bytes in log.split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&bytes);
            if line.trim().is_empty() {
                continue;
            }
            if line.starts_with('\t') {
                entry.body.push(line.trim().into());
            } else if entry.title.starts_with("OCLGRIND FATAL ERROR") && entry.body.is_empty() {
                entry.title = format!("{} {line}", entry.title);
            } else {
                read.add(&entry);
                entry = LogEntry { title: line.into(), body: Vec::new() };
            }
        }
        read.add(&entry);
        read
    }

    /// Each hazard once for each place, in the order of the lines.
    pub fn findings(&self) -> Vec<&OclgrindFinding> {
        let mut findings: Vec<_> = self.findings.values().collect();
        // Work-groups run on several threads, so the order of the reports is not the same each time.
        findings.sort_by_key(|finding| {
            let lines: Vec<usize> = finding.lines.iter().map(|place| place.line).collect();
            (lines.is_empty(), lines, finding.hazard as usize)
        });
        findings
    }

    fn add(&mut self, entry: &LogEntry) {
        self.has_reports |= !entry.body.is_empty();
        self.is_cut_short |= entry.title.ends_with("suppressing further errors");
        if entry.title.starts_with("OCLGRIND FATAL ERROR") {
            self.fatal_errors.insert(entry.title.clone());
            return;
        }
        // "Index exceeds static array size" is not among the titles. It is also said of a pointer
        // that walks over all rows of an array, and an access outside the array has its own report.
        let Some(&(_, hazard)) = TITLES.iter().find(|(words, _)| entry.title.contains(words))
        else {
            return;
        };
        let mut operations = entry.operations();
        if hazard == Hazard::ReadWriteRace && entry.is_false_race(&operations) {
            return;
        }
        // Either of two racing operations may be reported first.
        operations.sort_by_key(|one| {
            (!one.instruction.contains("= load "), one.line.as_ref().map(|place| place.line))
        });
        let lines: Vec<CodeLine> = operations.iter().filter_map(|one| one.line.clone()).collect();
        let work_items = operations.into_iter().filter_map(|one| one.work_item).collect();
        let finding = OclgrindFinding { hazard, memory: entry.memory(), lines, work_items };
        self.findings.entry((hazard, finding.lines.clone())).or_insert(finding);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STORE: &str = "store i32 %a, i32 addrspace(3)* @t";
    const LOAD: &str = "%2 = load i32, i32 addrspace(3)* @t";

    fn race(write: &str, read_line: usize) -> String {
        format!(
            "\nRead-write data race at local memory address 0x1000000000000\n\tKernel: k\n\t\n\
             \tFirst entity:  Global(1,0,0) Local(1,0,0) Group(0,0,0)\n\t  {write}\n\
             \tAt line 3 (column 9) of my dir/a.cl:\n\t  (source not available)\n\t\n\
             \tSecond entity: Global(0,0,0) Local(0,0,0) Group(0,0,0)\n\t  {LOAD}\n\
             \tAt line {read_line} (column 2) of my dir/a.cl:\n\t  x = t;\n\t\n"
        )
    }

    #[test]
    fn a_race_is_found_once_with_its_read_first() {
        let log = OclgrindLog::read(race(STORE, 4).repeat(3).as_bytes());
        let lines = [4, 3].map(|line| CodeLine { file: "my dir/a.cl".into(), line });
        let expected = OclgrindFinding {
            hazard: Hazard::ReadWriteRace,
            memory: Some("local"),
            lines: lines.into(),
            work_items: vec!["(0,0,0)".into(), "(1,0,0)".into()],
        };
        assert_eq!(log.findings(), [&expected]);
    }

    #[test]
    fn a_false_race_is_no_finding_but_counts_toward_the_limit() {
        for text in [race(STORE, 0), race("%c = call i32 @_Z14atomic_cmpxchgPU3AS3Viii(", 4)] {
            let log = OclgrindLog::read(text.as_bytes());
            assert!(log.findings().is_empty() && log.has_reports && !log.is_cut_short);
        }
    }

    #[test]
    fn the_limit_and_a_fatal_error_are_noticed() {
        let text = "\nOCLGRIND FATAL ERROR (a.cpp:1)\nUnsupported instruction\n\tKernel: k\n\n\
            Oclgrind: 9 errors generated - suppressing further errors\n\n";
        let log = OclgrindLog::read(text.as_bytes());
        assert!(log.is_cut_short && log.findings().is_empty());
        assert_eq!(log.fatal_errors[0], "OCLGRIND FATAL ERROR (a.cpp:1) Unsupported instruction");
    }
}
