//! A seeded factory that spreads over its land, minute by minute. One chunk in a hundred changes each minute.

use std::vec;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::index::sample};

use super::{
    land,
    plot::{Plot, Step},
};

pub const MINUTE_MS: i64 = 60_000;
pub const WEEK_MINUTES: i64 = 7 * 24 * 60;

/// The game sends the map that it has at 30 chunks a second.
const CHARTING_MS: i64 = 33;
/// The share of the chunks that the factory covers, at the start and after a week.
const COVERED: [f64; 2] = [0.05, 0.6];

/// A chunk as the game sends it.
pub struct Sent<'a> {
    /// Since the start.
    pub time_ms: i64,
    pub plot: &'a Plot,
    /// The colours that were last sent for it, of which at least one differs.
    pub before: Option<&'a [u16; 1024]>,
}

pub struct Growth {
    /// In the order in which the factory reaches them.
    plots: Vec<Plot>,
    /// The plots that have a job under way, and what is left of it. A third of them get on in any minute.
    sites: Vec<(usize, vec::IntoIter<Step>)>,
    minute: i64,
    random: StdRng,
}

impl Growth {
    pub fn new(chunks: usize) -> Self {
        let reach = chunks.isqrt() as i32 + 1;
        let mut places = Vec::from_iter((-reach..reach).flat_map(|y| (-reach..reach).map(move |x| (x, y))));
        places.sort_by_cached_key(|&(x, y)| ((x * x + y * y) as f32 * (2.0 + land::noise(x, y, 3, 0))) as u32);
        let plots = Vec::from_iter(places.into_iter().take(chunks).map(|(x, y)| Plot::new(x, y)));
        let sites = (0..3 * (chunks / 100)).map(|plot| (plot, vec::IntoIter::default())).collect();
        Self { plots, sites, minute: 0, random: StdRng::seed_from_u64(1) }
    }

    /// When the next minute begins.
    pub fn time_ms(&self) -> i64 {
        self.plots.len() as i64 * CHARTING_MS + self.minute * MINUTE_MS
    }

    /// The land, which comes before the first minute.
    pub fn chart(&self, mut send: impl FnMut(Sent<'_>)) {
        (0..).zip(&self.plots).for_each(|(nth, plot)| send(Sent { time_ms: nth * CHARTING_MS, plot, before: None }));
    }

    /// The next minute's changes in order, each in another chunk and at a time of its own.
    pub fn play_minute(&mut self, mut send: impl FnMut(Sent<'_>)) {
        let count = self.sites.len() / 3;
        let mut moments = sample(&mut self.random, MINUTE_MS as usize, count).into_vec();
        moments.sort_unstable();
        let mut done = Vec::new();
        for (site, moment) in sample(&mut self.random, self.sites.len(), count).into_iter().zip(moments) {
            let (plot, before) = self.work(site, &done);
            send(Sent { time_ms: self.time_ms() + moment as i64, plot: &self.plots[plot], before: Some(&before) });
            done.push(plot);
        }
        self.minute += 1;
    }

    /// Takes from one step to 32, and few more often than many. Returns the plot that changed, and how it was.
    fn work(&mut self, site: usize, done: &[usize]) -> (usize, [u16; 1024]) {
        loop {
            if self.sites[site].1.len() == 0 {
                let plot = self.idle_plot(done);
                self.sites[site] = (plot, self.plots[plot].job(&mut self.random).into_iter());
            }
            let (plot, steps) = &mut self.sites[site];
            let (before, most) = (self.plots[*plot].colors, 1 << self.random.random_range(1..=5));
            steps.take(self.random.random_range(1..=most)).for_each(|step| self.plots[*plot].take(&step));
            if self.plots[*plot].colors != before {
                return (*plot, before);
            }
        }
    }

    /// Half of the jobs are at the factory's edge, and the others anywhere in it.
    fn idle_plot(&mut self, done: &[usize]) -> usize {
        let share = COVERED[0] + (COVERED[1] - COVERED[0]) * self.minute as f64 / WEEK_MINUTES as f64;
        let covered = (self.plots.len() as f64 * share.min(1.0)) as usize;
        loop {
            let first = if self.random.random_bool(0.5) { covered * 4 / 5 } else { 0 };
            let plot = self.random.random_range(first..covered);
            if !done.contains(&plot) && self.sites.iter().all(|(busy, _)| *busy != plot) {
                return plot;
            }
        }
    }
}
