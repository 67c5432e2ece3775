//! What a command takes.

use std::{
    fmt,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Result, ensure};
use wait4::Wait4;

#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub(crate) wall: f64,
    /// User plus system time, that of its own children included.
    pub(crate) cpu: f64,
    mebibytes: f64,
}

impl fmt::Display for Cost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = if self.wall < 0.2 { 4 } else { 2 };
        write!(f, "{:.digits$} s, CPU {:.digits$} s, {} MiB", self.wall, self.cpu, self.mebibytes)
    }
}

impl Cost {
    pub(crate) fn of(command: &mut Command) -> Result<Self> {
        let started = Instant::now();
        let ended = command.stdout(Stdio::null()).spawn()?.wait4()?;
        let wall = started.elapsed().as_secs_f64();
        ensure!(ended.status.success(), "{command:?} failed");
        let cpu = (ended.rusage.utime + ended.rusage.stime).as_secs_f64();
        Ok(Self { wall, cpu, mebibytes: (ended.rusage.maxrss >> 20) as f64 })
    }

    /// The commands take turns, so that a slow spell of the machine falls on all alike.
    pub(crate) fn medians<const N: usize>(runs: usize, commands: [&dyn Fn() -> Command; N]) -> Result<[Self; N]> {
        let mut costs = [const { Vec::new() }; N];
        for _ in 0..runs {
            for (command, costs) in commands.iter().zip(&mut costs) {
                costs.push(Self::of(&mut command())?);
            }
        }
        Ok(costs.map(|costs| {
            let median = |part: fn(&Self) -> f64| percentile(costs.iter().map(part).collect(), 50);
            Self {
                wall: median(|cost| cost.wall),
                cpu: median(|cost| cost.cpu),
                mebibytes: median(|cost| cost.mebibytes),
            }
        }))
    }
}

pub(crate) fn percentile(mut samples: Vec<f64>, percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent).div_ceil(100) - 1]
}
