use std::{fmt, str::FromStr, time::Duration};

/// What one plugin may use.
#[derive(Clone, Debug)]
pub struct Limits {
    /// The CPU time of one call.
    pub time: Duration,
    /// All memories and tables of one call together.
    pub memory: Bytes,
    pub stack: Bytes,
    pub output: Bytes,
    pub log: Bytes,
    /// Of the module, unpacked.
    pub module: Bytes,
    /// In CPU time too.
    pub compile_time: Duration,
}

/// For the host's own frames.
const HOST_STACK: usize = 8 << 20;

impl Limits {
    /// The most that [`stack`](Self::stack) may be.
    pub const LARGEST_STACK: Bytes = Bytes(4 << 20);
    /// A [`thread_stack`](Self::thread_stack) that serves any limits.
    pub const LARGEST_THREAD_STACK: usize = Self::LARGEST_STACK.0 + HOST_STACK;

    /// The stack that a thread needs to call plugins: running out of the real one aborts the process.
    pub fn thread_stack(&self) -> usize {
        self.stack.0 + HOST_STACK
    }
}

/// A size, written like `64Mi`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Bytes(pub usize);

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let short = text.trim_end_matches('B');
        let units = [("Ki", 10), ("Mi", 20), ("Gi", 30), ("", 0)];
        let size = units
            .into_iter()
            .find_map(|(unit, shift)| short.strip_suffix(unit)?.trim().parse::<usize>().ok()?.checked_mul(1 << shift));
        let size = size.filter(|size| (1..=1 << 31).contains(size));
        size.map(Self).ok_or_else(|| "write a size of up to 2Gi, such as `512Ki` or `64Mi`".into())
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            size if size % (1 << 20) == 0 => write!(f, "{} MiB", size >> 20),
            size if size % (1 << 10) == 0 => write!(f, "{} KiB", size >> 10),
            size => write!(f, "{size} bytes"),
        }
    }
}
