//! The main loop of a worker process.

use super::context::Link;
use super::execute::Executor;
use crate::device;
use crate::run::outcome::{Outcome, Status};
use crate::run::parent::process::{WORKER_VARIABLE, end_own_process};
use crate::run::protocol::{Reply, Request};
use crate::spec::Spec;
use std::io::{self, BufRead};
use std::sync::mpsc;

/// Room for the deepest formula, and for compilers that run on the caller's thread.
pub const STACK_BYTES: usize = 64 << 20;

/// Runs before `main`, so that a program which uses the library, a test too, need do nothing for its workers.
#[ctor::ctor(unsafe)]
fn take_over_a_worker() {
    if std::env::var_os(WORKER_VARIABLE).is_some() {
        let serving = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(serve);
        let served =
            serving.and_then(|thread| thread.join().unwrap_or(Err(io::ErrorKind::Other.into())));
        if let Err(error) = served {
            eprintln!("{error}");
        }
        end_own_process();
    }
}

/// Serves the parent on the standard streams until it closes them.
fn serve() -> io::Result<()> {
    let link = Link::new()?;
    let (sender, requests) = mpsc::channel::<Request>();
    // The end of input means that the parent is gone, even if a driver holds the other thread forever.
    std::thread::spawn(move || {
        let lines = io::stdin().lock().lines().map_while(Result::ok);
        let _ = lines
            .map_while(|line| serde_json::from_str(&line).ok())
            .try_for_each(|request| sender.send(request).ok());
        end_own_process();
    });
    let device::Found { devices, troubles } = device::enumerate();
    link.send(&Reply::Devices(devices.clone(), troubles));
    let first = requests.recv().map_err(io::Error::other)?;
    let _ = rayon::ThreadPoolBuilder::new()
        .num_threads(first.threads[1])
        .stack_size(STACK_BYTES)
        .build_global();
    let info =
        devices.get(first.device).ok_or_else(|| io::Error::other("the device has vanished"))?;
    let requests = [first].into_iter().chain(requests);
    let device = match device::open(info) {
        Ok(device) => device,
        Err(error) => {
            for request in requests {
                let outcome = Box::new(Outcome::new(
                    Status::Error,
                    format!("cannot open the device: {error}"),
                ));
                request
                    .job
                    .cases
                    .iter()
                    .for_each(|&case| link.send(&Reply::Outcome(case, outcome.clone())));
                link.send(&Reply::Done);
            }
            return Ok(());
        }
    };
    let mut executor = Executor {
        device: &*device,
        info,
        link: &link,
        specs: Default::default(),
        stations: Vec::new(),
        kept: None,
    };
    for mut request in requests {
        let parsed = request
            .sources
            .drain(..)
            .map(|(position, source)| (position, Spec::parse(source, &mut Vec::new())));
        executor.specs.extend(parsed);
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
