//! Matches a test's arguments to a kernel's parameters by their names.

/// An argument that has a parameter's name but not its place, where the names do not settle the order.
#[derive(Debug, PartialEq)]
pub struct Misplaced {
    pub argument: usize,
    pub parameter: usize,
}

/// For each parameter, the position of its argument. Both lists are equally long.
///
/// An argument with a parameter's name goes to that parameter, and any other keeps its place. If
/// two would then meet, the spec may mean the names or the order, and a guess could pass a wrong kernel.
pub fn order_by_name(arguments: &[&str], parameters: &[String]) -> Result<Vec<usize>, Misplaced> {
    let has_no_parameter = |name: &str| !parameters.iter().any(|parameter| parameter == name);
    let mut order: Vec<usize> = (0..arguments.len()).collect();
    for (argument, name) in arguments.iter().enumerate() {
        let Some(parameter) = parameters.iter().position(|parameter| parameter == name) else {
            continue;
        };
        if has_no_parameter(arguments[parameter]) {
            return Err(Misplaced { argument, parameter });
        }
        order[parameter] = argument;
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(arguments: &str, parameters: &str) -> Result<Vec<usize>, Misplaced> {
        let parameters: Vec<String> = parameters.split(' ').map(String::from).collect();
        order_by_name(&arguments.split(' ').collect::<Vec<_>>(), &parameters)
    }

    #[test]
    fn names_decide_where_they_match() {
        assert_eq!(order("c a b", "a b c"), Ok(vec![1, 2, 0]));
        assert_eq!(order("cols rows out", "rows cols o"), Ok(vec![1, 0, 2]));
    }

    #[test]
    fn other_names_keep_their_places() {
        assert_eq!(order("x y", "a b"), Ok(vec![0, 1]));
        assert_eq!(order("x b", "a b"), Ok(vec![0, 1]));
    }

    #[test]
    fn a_name_that_would_push_another_aside_is_refused() {
        assert_eq!(order("x a", "a b"), Err(Misplaced { argument: 1, parameter: 0 }));
    }
}
