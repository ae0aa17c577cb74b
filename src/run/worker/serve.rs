//! The main loop of a worker process.

use super::execute::Executor;
use super::link::{ParentLink, end_own_process};
use crate::device::{self, ApiError};
use crate::run::outcome::{Outcome, Status};
use crate::run::protocol::{self, FoundDevices, Reply, Request};
use std::io;
use std::sync::mpsc::{self, Receiver};

/// Room for the deepest formula, and for compilers that run on the caller's thread.
pub const STACK_BYTES: usize = 64 << 20;

/// Makes this process a worker, which serves its parent on the standard streams until they close.
pub fn serve_parent() -> ! {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(serve);
    // The parent keeps standard error as the log of a lost worker. A panic is there already.
    match thread.map(|thread| thread.join()) {
        Err(error) | Ok(Ok(Err(error))) => eprintln!("{error}"),
        Ok(Ok(Ok(())) | Err(_)) => {}
    }
    end_own_process()
}

fn serve() -> io::Result<()> {
    let link = ParentLink::new()?;
    let requests = read_requests();
    let device::DeviceList { devices, troubles } = device::enumerate();
    link.send(&Reply::Devices(FoundDevices { devices: devices.clone(), troubles }));

    // The first request chooses the device and the number of threads for good.
    let first = requests.recv().map_err(io::Error::other)?;
    let _ = rayon::ThreadPoolBuilder::new()
        .num_threads(first.threads.host)
        .stack_size(STACK_BYTES)
        .build_global();
    let info =
        devices.get(first.device).ok_or_else(|| io::Error::other("the device has vanished"))?;
    let requests = std::iter::once(first).chain(requests);
    match device::open(info) {
        Ok(device) => execute_all(&mut Executor::new(&*device, info, &link), requests, &link)?,
        Err(error) => fail_all(&error, requests, &link),
    }
    Ok(())
}

/// Reads on a thread of its own. The end of input means that the parent is gone, and this thread
/// can then end the process even while a driver holds the other one forever.
fn read_requests() -> Receiver<Request> {
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for request in protocol::receive(io::stdin().lock()) {
            if sender.send(request).is_err() {
                break;
            }
        }
        end_own_process();
    });
    requests
}

fn execute_all(
    executor: &mut Executor,
    requests: impl Iterator<Item = Request>,
    link: &ParentLink,
) -> io::Result<()> {
    for mut request in requests {
        executor.add_specs(std::mem::take(&mut request.sources));
        // One thread may save its buffers while another's build has changed the working folder.
        request.settings.dump = request.settings.dump.map(std::path::absolute).transpose()?;
        if let Err(error) = executor.execute(&request) {
            link.send(&Reply::Fault(error.to_string()));
            end_own_process();
        }
        link.send(&Reply::Done);
    }
    Ok(())
}

/// Makes every case an error, since the device cannot be opened.
fn fail_all(error: &ApiError, requests: impl Iterator<Item = Request>, link: &ParentLink) {
    let outcome = Outcome::new(Status::Error, format!("cannot open the device: {error}"));
    for request in requests {
        for case in request.job.cases {
            link.send(&Reply::Outcome(case, Box::new(outcome.clone())));
        }
        link.send(&Reply::Done);
    }
}
