//! Primes, for work sizes that no local size divides.

use crate::reference::function::{Function, NoValue};
use crate::value::{Integer, Number};

const NO_PRIME: NoValue = "asks for a prime where there is none";

fn bounded(n: Integer) -> Result<u64, NoValue> {
    if n < 1 << 40 {
        Ok(n.max(Integer::ZERO).as_u64())
    } else {
        Err("asks for a prime beyond 2^40")
    }
}

fn is_prime(n: &u64) -> bool {
    *n >= 2 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor))
}

fn prime_below(n: u64) -> Result<u64, NoValue> {
    (2..n).rev().find(is_prime).ok_or(NO_PRIME)
}

/// Each prime is the largest that leaves as much room for those after it.
fn fit_primes(args: &[Number]) -> Result<Number, NoValue> {
    let mut room = bounded(args[0].to_integer())?;
    let count = bounded(args[1].to_integer())?;
    let which = bounded(args[2].to_integer())?;
    if !(1..=3).contains(&count) || which >= count {
        return Err("calls fit_primes with a count other than 1 to 3, or an index not below it");
    }
    let mut prime = 0;
    for left in (count - which..=count).rev() {
        let root = match left {
            1 => room,
            2 => room.isqrt(),
            _ => (1..).take_while(|n| n * n * n <= room).last().unwrap_or(0),
        };
        prime = prime_below(root + 1)?;
        room /= prime;
    }
    Ok(Number::int(prime))
}

pub(crate) fn all() -> Vec<Function> {
    vec![
        Function::integer("int prime_below(int n)", "The greatest prime less than n.", |n, _| {
            prime_below(bounded(n)?).map(Integer::from)
        }),
        Function::integer(
            "int prime_in(int from, int to)",
            "The least prime in from..to.",
            |from, to| {
                (bounded(from)?..bounded(to)?).find(is_prime).map(Integer::from).ok_or(NO_PRIME)
            },
        ),
        Function::primitive(
            "int fit_primes(int limit, int count, int k)",
            "Prime k, from 0, of one to three primes of like size whose product is at most limit.",
            fit_primes,
        ),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fitted_primes_share_the_limit() {
        let fitted = |which| fit_primes(&[1000, 3, which].map(Number::int));
        assert_eq!([0, 1, 2].map(fitted), [7, 11, 11].map(|prime| Ok(Number::int(prime))));
        assert!(fitted(3).is_err());
        assert_eq!(prime_below(2), Err(NO_PRIME));
    }
}
