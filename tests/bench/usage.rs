//! What a process has used, and the machine that it ran on, as Linux's `/proc` tells them.

use std::fs;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// `/proc` counts in hundredths of a second, whatever the kernel's own tick.
const TICKS_PER_SECOND: f64 = 100.0;

/// User and system time of all its threads.
pub fn cpu_seconds(process: u32) -> f64 {
    let stat = read(&format!("/proc/{process}/stat"));
    let (_, after_name) = stat.rsplit_once(')').expect("a name in brackets");
    let ticks = after_name.split_whitespace().skip(11).take(2).map(|ticks| ticks.parse::<f64>().expect("a number"));
    ticks.sum::<f64>() / TICKS_PER_SECOND
}

pub fn resident_mib(process: u32) -> f64 {
    mib(&format!("/proc/{process}/status"), "VmRSS")
}

/// The most that it has ever had resident.
pub fn peak_mib(process: u32) -> f64 {
    mib(&format!("/proc/{process}/status"), "VmHWM")
}

/// Has the peak begin again from what is resident now.
pub fn forget_peak(process: u32) {
    fs::write(format!("/proc/{process}/clear_refs"), "5").expect("a process of our own");
}

pub fn hardware() -> String {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let model = field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.to_owned());
    format!("{cores} cores of {model}, {:.0} GiB", mib("/proc/meminfo", "MemTotal") / 1024.0)
}

/// The servers inherit the limit.
pub fn allow_many_sockets() {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).expect("a limit within the hard one");
}

fn mib(file: &str, name: &str) -> f64 {
    let kib = field(file, name).and_then(|text| text.trim_end_matches(" kB").parse::<f64>().ok());
    kib.unwrap_or_else(|| panic!("{file} has no {name}")) / 1024.0
}

fn field(file: &str, name: &str) -> Option<String> {
    read(file).lines().find_map(|line| Some(line.strip_prefix(name)?.split_once(':')?.1.trim().to_owned()))
}

fn read(file: &str) -> String {
    fs::read_to_string(file)
        .unwrap_or_else(|error| panic!("cannot read {file}, and the benchmark needs Linux: {error}"))
}
