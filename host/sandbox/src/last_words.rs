//! Finds the cause of a crash in what the plugin has printed.

/// How much of it goes into the error.
const MAX_CHARS: usize = 600;

/// Rust's panic message, or else the end of the log.
pub(crate) fn of_trap(log: &str) -> String {
    let start =
        log.rfind("panicked at").unwrap_or_else(|| log.floor_char_boundary(log.len().saturating_sub(MAX_CHARS)));
    let lines = log[start..].lines().filter(|line| !line.contains("RUST_BACKTRACE"));
    lines.map(str::trim).collect::<Vec<_>>().join(" ").trim().chars().take(MAX_CHARS).collect()
}

/// Go's panic or fatal error, after the innermost place outside its runtime.
pub(crate) fn of_go(log: &str) -> Option<String> {
    let mut lines = log.lines().skip_while(|line| !line.starts_with("panic: ") && !line.starts_with("fatal error: "));
    let message = lines.next().filter(|_| log.contains("\ngoroutine "))?;
    let mut places = lines.filter_map(|line| line.strip_prefix('\t')?.split(" +0x").next());
    let place = places.find(|place| place.contains(".go:") && !place.contains("runtime/"));
    let words = place.map_or_else(|| message.into(), |place| format!("{place}: {message}"));
    Some(words.chars().take(MAX_CHARS).collect())
}

#[cfg(test)]
mod tests {
    use super::of_go;

    #[test]
    fn a_go_panic_has_its_message_and_the_users_line() {
        let log = "hello\npanic: boom\n\ngoroutine 7 [running]:\npanic({0x1})\n\truntime/panic.go:8 +0x2\n\
                   main.run()\n\tteam/main.go:31 +0x4\nmain.outer()\n\tteam/main.go:9 +0x1\n";
        assert_eq!(of_go(log).as_deref(), Some("team/main.go:31: panic: boom"));
        assert_eq!(of_go("no panic: at all\n"), None);
    }
}
