//! Exit codes.

/// How a command ended, from best to worst.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) enum Exit {
    #[default]
    Done = 0,
    Refused = 1,
    Unusable = 2,
}
