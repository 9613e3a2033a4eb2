//! The process's memory, CPU time and open files, under the names that every Prometheus client gives them.
//! They come from `/proc`, and are left out on a system without it.

use std::fs;

/// Linux reports CPU time in this unit, whatever the kernel's own clock is.
const TICKS_PER_SECOND: f64 = 100.0;

/// The metrics in the text exposition format. The recorder cannot hold them, because its counters are whole numbers.
pub(crate) fn render() -> String {
    let read = |name| fs::read_to_string(format!("/proc/self/{name}")).unwrap_or_default();
    let resident_bytes = number_after("VmRSS:", &read("status")).map(|kib| kib * 1024.0);
    let open_files = fs::read_dir("/proc/self/fd").ok().map(|files| files.count() as f64);
    [
        ("process_cpu_seconds_total", "counter", "User and system CPU time.", cpu_seconds(&read("stat"))),
        ("process_resident_memory_bytes", "gauge", "Resident memory.", resident_bytes),
        ("process_open_fds", "gauge", "Open files and sockets.", open_files),
        ("process_max_fds", "gauge", "The limit on open files.", number_after("Max open files", &read("limits"))),
    ]
    .into_iter()
    .filter_map(|(name, kind, help, value)| {
        value.map(|value| format!("# HELP {name} {help}\n# TYPE {name} {kind}\n{name} {value}\n\n"))
    })
    .collect()
}

fn number_after(label: &str, text: &str) -> Option<f64> {
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}

fn cpu_seconds(stat: &str) -> Option<f64> {
    // The program's name comes in brackets, and may hold spaces and brackets itself.
    let mut ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).map(|field| field.parse::<f64>().ok());
    Some((ticks.next()?? + ticks.next()??) / TICKS_PER_SECOND)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_time_is_user_plus_system_whatever_the_program_is_called() {
        assert_eq!(cpu_seconds("9 (a) b) S 1 9 9 0 -1 4194304 80 0 0 0 150 25 7 7 20 0"), Some(1.75));
        assert_eq!(cpu_seconds(""), None);
    }

    #[test]
    fn a_limit_that_is_no_number_is_left_out() {
        assert_eq!(number_after("Max open files", "Max cpu time  1\nMax open files  1024  4096  files"), Some(1024.0));
        assert_eq!(number_after("Max open files", "Max open files  unlimited  unlimited  files"), None);
    }
}
