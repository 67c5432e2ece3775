//! The clocks that limits are counted on. They stand still while a busy node runs something else.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use rustix::time::{ClockId, clock_gettime};

const LIFE_OF_A_READING: Duration = Duration::from_millis(1);

pub(crate) fn of_thread() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// The thread's time at `now`, or up to [`LIFE_OF_A_READING`] more. A reading is a system call, and would be a
/// twentieth of a short call of a plugin.
pub(crate) fn of_thread_at_most(now: Instant) -> Duration {
    thread_local! {
        static LAST_READING: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) };
    }
    let recent = LAST_READING.get().filter(|(at, _)| now - *at < LIFE_OF_A_READING);
    let (at, reading) = recent.unwrap_or_else(|| (now, of_thread()));
    LAST_READING.set(Some((at, reading)));
    reading + (now - at)
}

pub(crate) fn of_process() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_estimate_is_never_behind_and_never_far_ahead() {
        for round in 0..200 {
            std::thread::sleep(Duration::from_micros(round % 4 * 200));
            let before = of_thread();
            let estimate = of_thread_at_most(Instant::now());
            // The two clocks may tick a little apart.
            assert!(estimate + Duration::from_micros(10) >= before && estimate <= of_thread() + LIFE_OF_A_READING);
        }
    }
}
