//! Binds the launches of a kernel test.

use super::binder::Binder;
use super::keys::{self, Formula, List};
use super::model::Launch;
use crate::diagnostic::{Problem, Span};
use crate::formula::{Binding, Scope};
use crate::value::{Language, Number};

const MAX_REPEATS: usize = 1 << 20;

type Range = (Vec<usize>, Option<Vec<usize>>, Option<Vec<usize>>, Span);

fn overflows(sizes: &[usize]) -> bool {
    sizes
        .iter()
        .try_fold(1isize, |product, &size| product.checked_mul(size.try_into().ok()?))
        .is_none()
}

impl Binder<'_> {
    pub(super) fn launches(&mut self, scope: &Scope) -> Option<Vec<Launch>> {
        let keys = &self.test.keys;
        let shared = keys::Launch {
            kernel: keys.kernel.clone(),
            global: keys.global.clone(),
            local: keys.local.clone(),
            offset: keys.offset.clone(),
            grid: keys.grid.clone(),
            block: keys.block.clone(),
            shared: keys.shared.clone(),
            repeat: keys.repeat.clone().filter(|_| keys.launch.is_none()),
            ..keys::Launch::default()
        };
        let launches: Vec<_> = match &keys.launch {
            Some(list) if list.is_empty() => {
                return self.fail(&list.span, "no launches, so the test checks nothing");
            }
            Some(list) => {
                list.iter().map(|own| self.launch(&own.with_defaults(&shared), scope)).collect()
            }
            None => vec![self.launch(&shared, scope)],
        };
        launches.into_iter().collect()
    }

    pub(super) fn repeats(&mut self, formula: Option<&Formula>, scope: &Scope) -> Option<usize> {
        let Some(formula) = formula else { return Some(1) };
        let count = self.constant(formula, scope)?;
        let count = self.size(count, 1, "`repeat`", &formula.text.span)?;
        if count > MAX_REPEATS {
            return self.fail(&formula.text.span, format!("`repeat` is at most {MAX_REPEATS}"));
        }
        Some(count)
    }

    /// One to three sizes; a formula that gives a vector gives several.
    fn sizes(
        &mut self,
        list: &List<Formula>,
        least: usize,
        what: &str,
        scope: &Scope,
    ) -> Option<Vec<usize>> {
        let mut sizes = Vec::new();
        for formula in list.iter() {
            let expr = self.formula(&formula.text)?;
            for number in self.size_formula(&expr, scope)? {
                sizes.push(self.size(number, least, what, &expr.span)?);
            }
        }
        if !(1..=3).contains(&sizes.len()) {
            return self.fail(
                &list.span,
                format!("{what} has one to three dimensions, not {}", sizes.len()),
            );
        }
        if overflows(&sizes) && least > 0 {
            return self.bad_value(&list.span, format!("the product of {what} overflows"));
        }
        Some(sizes)
    }

    /// The global and local sizes, the offset, and where the spec gives the first.
    fn sizes_of(&mut self, keys: &keys::Launch, least: usize, scope: &Scope) -> Option<Range> {
        for (one, other, names) in [
            (&keys.global, &keys.grid, "`global` or `grid`"),
            (&keys.local, &keys.block, "`local` or `block`"),
        ] {
            if let (Some(_), Some(other)) = (one, other) {
                return self.fail(&other.span, format!("a launch has {names}, not both"));
            }
        }
        if let Some(offset) = keys.offset.as_ref().filter(|_| self.test.language == Language::Cuda)
        {
            return self.fail(&offset.span, "CUDA has no global offset");
        }
        let (outer, inner) = (
            keys.global.as_ref().or(keys.grid.as_ref()),
            keys.local.as_ref().or(keys.block.as_ref()),
        );
        let [global, local, offset] = [
            (outer, least, "the global size"),
            (inner, least, "the local size"),
            (keys.offset.as_ref(), 0, "the offset"),
        ]
        .map(|(list, least, what)| list.map(|list| self.sizes(list, least, what, scope)));
        let Some(span) = outer.map(|list| list.span.clone()) else {
            return self.missing(&self.test.name.span, "this test needs a `global` size");
        };
        let (mut global, mut local) =
            (global??, local.map_or(Some(None), |sizes| sizes.map(Some))?);
        if keys.grid.is_some() {
            let Some(block) = &mut local else {
                return self.missing(&span, "`grid` needs a `block`");
            };
            // As with `dim3`, a size that is left out is 1.
            let dimensions = block.len().max(global.len());
            [&mut global, &mut *block].into_iter().for_each(|sizes| sizes.resize(dimensions, 1));
            global
                .iter_mut()
                .zip(block)
                .for_each(|(size, block)| *size = size.saturating_mul(*block));
            if least > 0 && overflows(&global) {
                return self.bad_value(&span, "the number of threads overflows");
            }
        }
        let offset = offset.map_or(Some(None), |sizes| sizes.map(Some))?;
        for (sizes, list) in [(&local, inner), (&offset, keys.offset.as_ref())] {
            if let Some(sizes) = sizes.as_ref().filter(|sizes| sizes.len() != global.len()) {
                let (found, wanted) = (sizes.len(), global.len());
                let message = format!("this has {found} dimensions, but `global` has {wanted}");
                return self.fail(&list?.span, message);
            }
        }
        Some((global, local, offset, span))
    }

    fn launch(&mut self, keys: &keys::Launch, scope: &Scope) -> Option<Launch> {
        let test = self.test;
        let declared = || test.keys.args.iter().flat_map(|args| args.keys());
        let position = |name: &super::Text| match declared().position(|declared| declared == name) {
            Some(position) => Some(position),
            None => self.report(Problem::unknown(&name.span, "argument", name, declared())),
        };
        let arguments: Vec<_> = match &keys.args {
            Some(names) => names.iter().map(position).collect(),
            None => (0..declared().count()).map(Some).collect(),
        };
        // A test of an API error may ask for what is wrong on purpose.
        let least = usize::from(test.keys.expect_error.is_none());
        let (global, local, offset, span) = self.sizes_of(keys, least, scope)?;
        let shared = match &keys.shared {
            Some(Formula { text, .. }) if test.language == Language::OpenCl => {
                let problem = Problem::new(&text.span, "`shared` is for CUDA kernels");
                return self.report(problem.help("pass an argument such as `local int[64]`"));
            }
            Some(formula) => {
                let bytes = self.constant(formula, scope)?;
                self.size(bytes, 0, "`shared`", &formula.text.span)?
            }
            None => 0,
        };
        let repeat = self.repeats(keys.repeat.as_ref(), scope)?;
        let kernel = match &keys.kernel {
            Some(name) => Some(self.splice(name, scope)?.to_string()),
            None => None,
        };
        let required =
            self.target.required_size.filter(|_| test.keys.launch.is_none() && least > 0);
        let required = required.map(|size| size[..global.len()].to_vec());
        let arguments = arguments.into_iter().collect::<Option<_>>()?;
        Some(Launch {
            kernel,
            arguments,
            global,
            local: local.or(required),
            offset,
            shared,
            repeat,
            span,
        })
    }

    /// Gives the host's model of a work-item the geometry of `launch`.
    pub(super) fn bind_geometry(&self, launch: Option<&Launch>, scope: &mut Scope) {
        let padded = |sizes: &[usize], rest: usize| {
            let all = sizes.iter().copied().chain(std::iter::repeat(rest)).take(3);
            Binding::Constants(all.map(|size| Number::int(size as u64)).collect(), None)
        };
        let Some(launch) = launch else {
            let names = ["launch.dimensions", "launch.global", "launch.offset", "launch.local"];
            return names.into_iter().for_each(|name| scope.bind(name, Binding::Unavailable(None)));
        };
        scope.bind("launch.dimensions", Binding::int(launch.global.len() as u64));
        scope.bind("launch.global", padded(&launch.global, 1));
        scope.bind("launch.offset", padded(launch.offset.as_deref().unwrap_or_default(), 0));
        let source = self.test.keys.source.as_ref().map(|source| source.as_str());
        let may_be_required = self.test.language == Language::OpenCl
            && !self.target.built
            && source.is_none_or(|text| text.contains("reqd_work_group_size"));
        let unknown = "the driver chooses the local size; give `local`, or say in `let.driver_local` where the kernel reports it";
        let local = match (&launch.local, scope.get("driver_local")) {
            (Some(local), _) => padded(local, 1),
            (None, Some(reported)) => reported.clone(),
            (None, None) if may_be_required => padded(&[], 1),
            (None, None) => Binding::Unavailable(Some(unknown.into())),
        };
        scope.bind("launch.local", local);
        if let Some(item) = scope.get("work_item").cloned() {
            scope.bind("launch.item", item);
        }
    }
}
