//! Threads that make batches ahead of time.

use std::{
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{
        Arc, Mutex,
        mpsc::{Receiver, Sender, channel},
    },
    thread,
};

type Job = Box<dyn FnOnce() + Send>;

/// They end when this is dropped. They are no pool of rayon's, where a batcher's own parallel ops would be held
/// to these few threads.
#[derive(Default)]
pub(super) struct Workers {
    pub count: usize,
    jobs: Option<Sender<Job>>,
}

/// A result that a worker will make, unless this is dropped before one starts on it.
pub(super) struct Pending<T> {
    result: Receiver<thread::Result<T>>,
    _wanted: Arc<()>,
}

impl Workers {
    pub(super) fn start(count: usize) -> Self {
        let (jobs, queue) = channel::<Job>();
        let queue = Arc::new(Mutex::new(queue));
        for _ in 0..count {
            let queue = queue.clone();
            let next = move || queue.lock().ok()?.recv().ok();
            thread::spawn(|| std::iter::from_fn(next).for_each(|job| job()));
        }
        Self { count, jobs: Some(jobs) }
    }

    pub(super) fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Pending<T> {
        let ((sender, result), wanted) = (channel(), Arc::new(()));
        let still_wanted = Arc::downgrade(&wanted);
        let job = move || {
            if still_wanted.strong_count() > 0 {
                // It fails only if the epoch has been dropped meanwhile.
                let _ = sender.send(catch_unwind(AssertUnwindSafe(job)));
            }
        };
        self.jobs
            .as_ref()
            .and_then(|jobs| jobs.send(Box::new(job)).ok())
            .expect("there are workers");
        Pending { result, _wanted: wanted }
    }
}

impl<T> Pending<T> {
    /// A panic in the job goes on here.
    pub(super) fn wait(self) -> T {
        self.result
            .recv()
            .expect("a worker answers every job")
            .unwrap_or_else(|panic| resume_unwind(panic))
    }
}
