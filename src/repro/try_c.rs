//! Compiles and runs a C reproducer, to learn whether it shows the failure.

use crate::device::{Backend, DeviceInfo, toolkit_libraries};
use crate::session::is_interrupted;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(20);
/// The time that the program gets to load its driver, on top of the case's timeout.
const START_ALLOWANCE: Duration = Duration::from_secs(2);

pub enum CVerdict {
    /// It found the wrong result, crashed or hung.
    ShowsTheFailure,
    DoesNotShowIt,
    /// No C compiler here links with the driver.
    Untried,
}

pub fn try_c_program(
    source: &Path,
    device: &DeviceInfo,
    timeout: Duration,
) -> io::Result<CVerdict> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("repro");
    // An absolute path cannot be taken for an option.
    let source = std::path::absolute(source)?;
    if !ways_to_link(device.backend).iter().any(|link| compiles(&source, &program, link)) {
        return Ok(CVerdict::Untried);
    }
    let mut child = Command::new(&program)
        .arg(device.ordinal.to_string())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let started = Instant::now();
    let allowed = timeout.saturating_add(START_ALLOWANCE);
    while child.try_wait()?.is_none() && started.elapsed() < allowed && !is_interrupted() {
        std::thread::sleep(POLL);
    }
    let _ = child.kill();
    // The program exits with 0 if all is well, and with 2 if it cannot set the case up.
    Ok(match child.wait()?.code() {
        Some(0 | 2) => CVerdict::DoesNotShowIt,
        _ => CVerdict::ShowsTheFailure,
    })
}

fn compiles(source: &Path, program: &Path, link: &[String]) -> bool {
    let mut command = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
    command.arg(source).arg("-o").arg(program).args(link);
    command.output().is_ok_and(|output| output.status.success())
}

/// The sets of linker arguments to try, since systems name the driver's library differently.
fn ways_to_link(backend: Backend) -> Vec<Vec<String>> {
    let mut shared = Vec::new();
    let ways = match backend {
        Backend::OpenCl => ["-l:libOpenCL.so.1", "-lOpenCL", "-framework OpenCL"],
        Backend::Cuda => {
            shared.push("-Wl,--no-as-needed".to_string());
            for library in toolkit_libraries() {
                shared.push(library.display().to_string());
                shared.push(format!("-Wl,-rpath,{}", library.with_file_name("").display()));
            }
            ["-l:libcuda.so.1 -lnvrtc", "-l:libcuda.so.1", "-lcuda -lnvrtc"]
        }
    };
    let with_shared =
        |way: &str| shared.iter().cloned().chain(way.split(' ').map(String::from)).collect();
    ways.map(with_shared).into()
}
