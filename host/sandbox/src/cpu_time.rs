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

/// The thread's time, as it was read `at` some moment.
#[derive(Clone, Copy)]
struct Reading {
    at: Instant,
    time: Duration,
}

impl Reading {
    /// What it has come to if the thread has run ever since. `None` if it is too old to go by.
    fn carried_to(self, now: Instant) -> Option<Duration> {
        let age = now - self.at;
        (age < LIFE_OF_A_READING).then_some(self.time + age)
    }
}

/// The thread's time at `now`, or up to [`LIFE_OF_A_READING`] more. A reading is a system call, and would be a
/// twentieth of a short call of a plugin.
pub(crate) fn of_thread_at_most(now: Instant) -> Duration {
    thread_local! {
        static LAST: Cell<Option<Reading>> = const { Cell::new(None) };
    }
    LAST.get().and_then(|reading| reading.carried_to(now)).unwrap_or_else(|| {
        let time = of_thread();
        LAST.set(Some(Reading { at: now, time }));
        time
    })
}

pub(crate) fn of_process() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_grows_with_the_wall_clock_until_it_is_too_old() {
        let reading = Reading { at: Instant::now(), time: Duration::from_micros(5000) };
        let after = |micros| reading.carried_to(reading.at + Duration::from_micros(micros));
        let times = [0, 999, 1000, 60_000].map(|micros| after(micros).map(|time| time.as_micros()));
        assert_eq!(times, [Some(5000), Some(5999), None, None]);
    }
}
