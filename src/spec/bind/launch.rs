//! Binds the launches of a kernel test.

use super::binder::Binder;
use crate::diagnostic::{Problem, Span};
use crate::formula::{Binding, Scope};
use crate::spec::Text;
use crate::spec::file::keys::{Formula, LaunchKeys, OneOrMany};
use crate::spec::model::Launch;
use crate::value::Number;

const MAX_REPEATS: usize = 1 << 20;

/// The work-items of a launch, with a size for each dimension.
struct NdRange {
    global: Vec<usize>,
    local: Option<Vec<usize>>,
    offset: Option<Vec<usize>>,
    /// Where the spec gives the global size.
    span: Span,
}

fn product_overflows(sizes: &[usize]) -> bool {
    let times = |product: isize, &size: &usize| product.checked_mul(size.try_into().ok()?);
    sizes.iter().try_fold(1, times).is_none()
}

/// Three numbers: `sizes`, and then `rest`.
fn in_three_dimensions(sizes: &[usize], rest: usize) -> Binding {
    let all = sizes.iter().copied().chain(std::iter::repeat(rest)).take(3);
    Binding::Constants(all.map(|size| Number::int(size as u64)).collect(), None)
}

impl Binder<'_> {
    pub(super) fn launches(&mut self, scope: &Scope) -> Option<Vec<Launch>> {
        let keys = &self.test.keys;
        let Some(list) = &keys.launch else {
            return Some(vec![self.launch(&keys.launch_keys, None, scope)?]);
        };
        let entries = keys.launch_entries()?;
        if entries.is_empty() {
            return self.fail(&list.span, "no launches, so the test checks nothing");
        }
        // The test's `repeat` is for the whole list.
        let defaults = LaunchKeys { repeat: None, ..keys.launch_keys.clone() };
        let mut launches = Vec::new();
        for entry in entries {
            let merged = entry.launch_keys.clone().with_defaults(&defaults);
            launches.push(self.launch(&merged, entry.args.as_deref(), scope));
        }
        launches.into_iter().collect()
    }

    pub(super) fn repeats(&mut self, keys: &LaunchKeys, scope: &Scope) -> Option<usize> {
        keys.repeat.as_ref().map_or(Some(1), |count| self.number_of_times(count, "`repeat`", scope))
    }

    /// Messages call it `what`.
    pub(super) fn number_of_times(
        &mut self,
        formula: &Formula,
        what: &str,
        scope: &Scope,
    ) -> Option<usize> {
        let count = self.count(formula, 1, what, scope)?;
        if count > MAX_REPEATS {
            return self.fail(&formula.text.span, format!("{what} is at most {MAX_REPEATS}"));
        }
        Some(count)
    }

    /// A test of an API error may ask for sizes that are wrong on purpose.
    fn sizes_must_be_valid(&self) -> bool {
        self.test.keys.expect_error.is_none()
    }

    /// `names` are the arguments to pass, if not all.
    pub(super) fn launch(
        &mut self,
        keys: &LaunchKeys,
        names: Option<&[Text]>,
        scope: &Scope,
    ) -> Option<Launch> {
        let arguments = self.argument_positions(names);
        let NdRange { global, mut local, offset, span } = self.nd_range(keys, scope)?;
        let shared = self.shared_bytes(keys, scope)?;
        let repeat = self.repeats(keys, scope)?;
        let kernel = match &keys.kernel {
            Some(name) => Some(self.splice(name, scope)?.to_string()),
            None => None,
        };
        if local.is_none() && self.test.keys.launch.is_none() && self.sizes_must_be_valid() {
            local = self.target.required_size.map(|size| size[..global.len()].to_vec());
        }
        Some(Launch { kernel, arguments: arguments?, global, local, offset, shared, repeat, span })
    }

    pub(super) fn argument_positions(&mut self, names: Option<&[Text]>) -> Option<Vec<usize>> {
        let declared: Vec<&Text> = self.test.keys.arguments().map(|(name, _)| name).collect();
        let Some(names) = names else { return Some((0..declared.len()).collect()) };
        let mut positions = Vec::new();
        for name in names {
            match declared.iter().position(|&declared| declared == name) {
                Some(position) => positions.push(position),
                None => {
                    self.problems.push(Problem::unknown(&name.span, "argument", name, &declared))
                }
            }
        }
        (positions.len() == names.len()).then_some(positions)
    }

    fn shared_bytes(&mut self, keys: &LaunchKeys, scope: &Scope) -> Option<usize> {
        let Some(formula) = &keys.shared else { return Some(0) };
        if !self.test.language.facts().has_dynamic_shared_memory {
            let problem = Problem::new(&formula.text.span, "`shared` is for CUDA kernels");
            return self.report(problem.help("pass an argument such as `local int[64]`"));
        }
        self.count(formula, 0, "`shared`", scope)
    }

    /// One to three sizes; a formula that gives a vector gives several.
    fn sizes(
        &mut self,
        list: &OneOrMany<Formula>,
        least: usize,
        what: &str,
        scope: &Scope,
    ) -> Option<Vec<usize>> {
        let mut sizes = Vec::new();
        for formula in list {
            let expr = self.formula(&formula.text)?;
            for number in self.size_formula(&expr, scope)? {
                sizes.push(self.size(number, least, what, &expr.span)?);
            }
        }
        if !(1..=3).contains(&sizes.len()) {
            let message = format!("{what} has one to three dimensions, not {}", sizes.len());
            return self.fail(&list.span, message);
        }
        if least > 0 && product_overflows(&sizes) {
            return self.bad_value(&list.span, format!("the product of {what} overflows"));
        }
        Some(sizes)
    }

    fn check_size_keys(&mut self, keys: &LaunchKeys) -> Option<()> {
        if let (Some(_), Some(grid)) = (&keys.global, &keys.grid) {
            return self.fail(&grid.span, "a launch has `global` or `grid`, not both");
        }
        if let (Some(_), Some(block)) = (&keys.local, &keys.block) {
            return self.fail(&block.span, "a launch has `local` or `block`, not both");
        }
        let language = self.test.language;
        match &keys.offset {
            Some(offset) if !language.facts().has_global_offset => {
                self.fail(&offset.span, format!("{language} has no global offset"))
            }
            _ => Some(()),
        }
    }

    fn nd_range(&mut self, keys: &LaunchKeys, scope: &Scope) -> Option<NdRange> {
        self.check_size_keys(keys)?;
        let global_key = keys.global.as_ref().or(keys.grid.as_ref());
        let local_key = keys.local.as_ref().or(keys.block.as_ref());
        let least = usize::from(self.sizes_must_be_valid());
        // All three are read before any fails, so that each reports its problems.
        let global = global_key.map(|list| self.sizes(list, least, "the global size", scope));
        let local = local_key.map(|list| self.sizes(list, least, "the local size", scope));
        let offset = keys.offset.as_ref().map(|list| self.sizes(list, 0, "the offset", scope));

        let Some((global, global_key)) = global.zip(global_key) else {
            return self.missing(&self.test.name.span, "this test needs a `global` size");
        };
        let span = global_key.span.clone();
        let mut range = NdRange { global: global?, local: None, offset: None, span };
        if let Some(local) = local {
            range.local = Some(local?);
        }
        if keys.grid.is_some() {
            self.blocks_to_threads(&mut range)?;
        }
        if let Some(offset) = offset {
            range.offset = Some(offset?);
        }
        let wanted = range.global.len();
        for (sizes, key) in [(&range.local, local_key), (&range.offset, keys.offset.as_ref())] {
            if let (Some(sizes), Some(key)) = (sizes, key)
                && sizes.len() != wanted
            {
                let message =
                    format!("this has {} dimensions, but `global` has {wanted}", sizes.len());
                return self.fail(&key.span, message);
            }
        }
        Some(range)
    }

    /// Multiplies the sizes of a `grid` by those of its `block`.
    fn blocks_to_threads(&mut self, range: &mut NdRange) -> Option<()> {
        let Some(block) = &mut range.local else {
            return self.missing(&range.span, "`grid` needs a `block`");
        };
        // As with `dim3`, a size that is left out is 1.
        let dimensions = block.len().max(range.global.len());
        block.resize(dimensions, 1);
        range.global.resize(dimensions, 1);
        for (size, threads) in range.global.iter_mut().zip(block) {
            *size = size.saturating_mul(*threads);
        }
        if self.sizes_must_be_valid() && product_overflows(&range.global) {
            return self.bad_value(&range.span, "the number of threads overflows");
        }
        Some(())
    }

    /// Gives `get_global_id` and its like in formulas the sizes of `launch`, which is `None` if it
    /// has a problem.
    pub(super) fn bind_geometry(&self, launch: Option<&Launch>, scope: &mut Scope) {
        let Some(launch) = launch else {
            for name in ["launch.dimensions", "launch.global", "launch.offset", "launch.local"] {
                scope.bind(name, Binding::Unavailable(None));
            }
            return;
        };
        let offset = launch.offset.as_deref().unwrap_or_default();
        scope.bind("launch.dimensions", Binding::int(launch.global.len() as u64));
        scope.bind("launch.global", in_three_dimensions(&launch.global, 1));
        scope.bind("launch.offset", in_three_dimensions(offset, 0));
        let unknown = "the driver chooses the local size; give `local`, or say in `let.driver_local` where the kernel reports it";
        let local = match (&launch.local, scope.get("driver_local")) {
            (Some(local), _) => in_three_dimensions(local, 1),
            (None, Some(reported)) => reported.clone(),
            // This stands in until the kernel is built, and the case is bound again.
            (None, None) if self.may_require_local_size() => in_three_dimensions(&[], 1),
            (None, None) => Binding::Unavailable(Some(unknown.into())),
        };
        scope.bind("launch.local", local);
        if let Some(item) = scope.get("work_item").cloned() {
            scope.bind("launch.item", item);
        }
    }

    /// Whether the kernel may yet turn out to fix its own local size.
    fn may_require_local_size(&self) -> bool {
        let keys = &self.test.keys;
        let may_say_so = keys.file.is_some()
            || keys.source.as_ref().is_none_or(|text| text.contains("reqd_work_group_size"));
        self.test.language.facts().has_required_local_size && !self.target.built && may_say_so
    }
}

#[cfg(test)]
mod tests {
    use crate::spec::model::{Form, Passes, TestStep};
    use crate::spec::{Case, Spec, Target};

    #[test]
    fn an_entry_takes_from_its_test_all_but_repeat() {
        let (spec, _) = Spec::of_text(
            "[test.a]\nsource = ''\nglobal = 12\nlocal = 4\nrepeat = 5\n\
             launch = [{ args = 'out' }, { grid = [2, 3], repeat = 7 }]\n\
             args = { n = 'int', out = { type = 'int[1]', expect = 1 } }",
        );
        let bound = spec.bind(Case { spec: 0, test: 0, point: 0 }, &Target::nominal()).unwrap();
        let Form::Kernel(kernel) = bound.form else { panic!("the test has no `expr`") };
        let seen: Vec<_> = kernel
            .launches
            .iter()
            .map(|one| (&one.arguments[..], &one.global[..], one.repeat))
            .collect();
        assert_eq!(seen, [(&[1][..], &[12][..], 1), (&[0, 1], &[8, 3], 7)]);
        assert_eq!(kernel.launches[1].local, Some(vec![4, 1]));
        assert!(matches!(kernel.steps[..], [TestStep::Group { passes: Passes::Exactly(5), .. }]));
    }
}
