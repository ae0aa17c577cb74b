//! Counts through the alternatives of a formula, which is checked once for each of them.

/// One place where a formula may have several values, such as an `either`.
struct Fork {
    taken: usize,
    ways: usize,
}

/// The way that the current pass takes at each fork, in the order in which it meets them.
#[derive(Default)]
pub(super) struct Choices {
    forks: Vec<Fork>,
    /// How many forks this pass has met.
    met: usize,
}

impl Choices {
    /// Which of so many `ways` to take at the next fork.
    pub fn choose(&mut self, ways: usize) -> usize {
        if self.met == self.forks.len() {
            self.forks.push(Fork { taken: 0, ways });
        }
        self.met += 1;
        self.forks[self.met - 1].taken
    }

    /// Starts the next pass, which takes the next way at the last fork that has one left. False if
    /// every way has been taken.
    pub fn advance(&mut self) -> bool {
        self.met = 0;
        while self.forks.pop_if(|fork| fork.taken + 1 == fork.ways).is_some() {}
        let Some(fork) = self.forks.last_mut() else { return false };
        fork.taken += 1;
        true
    }
}
