//! Compiles and runs a C reproducer, to learn whether it shows the failure.

use crate::device::{Backend, DeviceInfo, OclgrindLog, OclgrindSetup, toolkit_libraries};
use crate::session::{Config, is_interrupted};
use std::fs::File;
use std::io::{self, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(20);
/// The time that the program gets to load its driver, on top of the case's timeout.
const START_ALLOWANCE: Duration = Duration::from_secs(2);

pub enum CVerdict {
    /// It found the wrong result, crashed or hung.
    ShowsTheFailure,
    /// It ran, and Oclgrind reported what its kernel did.
    OclgrindShowsIt,
    DoesNotShowIt,
    /// No C compiler here links with the driver.
    Untried,
}

pub fn try_c_program(source: &Path, device: &DeviceInfo, config: &Config) -> io::Result<CVerdict> {
    let folder = tempfile::tempdir()?;
    let program = folder.path().join("repro");
    // An absolute path cannot be taken for an option.
    let source = std::path::absolute(source)?;
    if !ways_to_link(device.backend).iter().any(|link| compiles(&source, &program, link)) {
        return Ok(CVerdict::Untried);
    }
    let log = folder.path().join("log");
    let mut command = Command::new(&program);
    command.arg(device.ordinal.to_string()).stdout(Stdio::null()).stderr(File::create(&log)?);
    let oclgrind = OclgrindSetup::new(config.sanitize);
    oclgrind.apply(&mut command);
    if let Some(library) = oclgrind.library() {
        // A preloaded path cannot have a space in it, and the user's folders may.
        let preloaded = folder.path().join("oclgrind.so");
        #[cfg(unix)]
        std::os::unix::fs::symlink(library, &preloaded)?;
        command.env("LD_PRELOAD", preloaded);
    }
    let mut child = command.spawn()?;
    let started = Instant::now();
    let allowed = config.timeout.saturating_add(START_ALLOWANCE);
    while child.try_wait()?.is_none() && started.elapsed() < allowed && !is_interrupted() {
        std::thread::sleep(POLL);
    }
    let _ = child.kill();
    // The program exits with 0 if all is well, and with 2 if it cannot set the case up.
    let code = child.wait()?.code();
    let has_findings = !OclgrindLog::read(BufReader::new(File::open(&log)?)).findings().is_empty();
    Ok(match code {
        Some(0) if has_findings => CVerdict::OclgrindShowsIt,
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
