//! Binds a test's `reference`, and makes a test of its own out of a reference kernel.

use super::binder::Binder;
use crate::diagnostic::{Problem, Span};
use crate::formula::Scope;
use crate::spec::Text;
use crate::spec::file::reference::ReferenceKeys;
use crate::spec::model::{
    Bound, Form, Kernel, Postcondition, Reference, ReferenceCommand, ReferenceKernel,
    ReferenceSource, TestStep,
};
use crate::value::Element;

const COMMAND_KEYS: [&str; 2] = ["command", "folder"];

impl Binder<'_> {
    /// Gives `kernel` its reference, if an output asks for one. `outer` is the scope of the code,
    /// and `before` that of the sizes.
    pub(super) fn add_reference(
        &mut self,
        kernel: &mut Kernel,
        outer: &Scope,
        before: &Scope,
    ) -> Option<()> {
        let test = &self.test.keys;
        let Some(keys) = &test.reference else { return Some(()) };
        if kernel.arguments.iter().all(|argument| argument.reference_element.is_none()) {
            let why = "is unused: give an output `expect = \"reference\"`";
            self.refuse(&test.written, &["reference"], why);
            return Some(());
        }
        let mut written = test.written.own.iter().chain(&test.written.of_defaults);
        let key = written.find(|key| key.as_str() == "reference").expect("the test has the key");
        self.refuse_derived_limits(kernel);
        let source = match &keys.command {
            Some(_) => ReferenceSource::Command(self.reference_command(keys, before)?),
            None => {
                let bound = self.reference_kernel(keys, outer, before)?;
                self.check_reference_can_take(kernel, &bound, &key.span);
                ReferenceSource::Kernel(Box::new(bound))
            }
        };
        kernel.reference = Some(Reference { source, span: key.span.clone() });
        Some(())
    }

    fn refuse_derived_limits(&mut self, kernel: &Kernel) {
        for output in kernel.arguments.iter().filter(|one| one.reference_element.is_some()) {
            if let Some(acceptance) = output.acceptances().find(|acceptance| acceptance.derived) {
                let message = "a tolerance is derived from a formula, and a reference has none";
                let help = "give this output a limit, such as `tolerance = { rel = 1e-5 }`";
                self.problems.push(Problem::new(&acceptance.span, message).help(help));
            }
        }
    }

    fn reference_command(
        &mut self,
        keys: &ReferenceKeys,
        scope: &Scope,
    ) -> Option<ReferenceCommand> {
        // An unknown key has been reported already.
        if !keys.written.damaged {
            let own = keys.written.own.iter().map(Text::as_str);
            let others: Vec<&str> = own.filter(|key| !COMMAND_KEYS.contains(key)).collect();
            self.refuse(
                &keys.written,
                &others,
                "is for a reference kernel, and this is a `command`",
            );
        }
        let list = keys.command.as_ref()?;
        let words = list.iter().map(|word| Some(self.splice(word, scope)?.to_string()));
        let words: Vec<String> = words.collect::<Option<_>>()?;
        if words.first().is_none_or(String::is_empty)
            || words.iter().any(|word| word.contains('\0'))
        {
            return self
                .fail(&list.span, "a command is a program's name and its arguments, with no NUL");
        }
        let folder = match &keys.folder {
            Some(folder) => self.any_path(folder, scope)?,
            None => self.spec.source.folder.clone(),
        };
        if let [line] = &words[..]
            && line.contains(' ')
            && !folder.join(line).is_file()
        {
            let problem = Problem::new(&list.span, "no shell splits this into words");
            return self.report(problem.help("write a list: `[\"python3\", \"script.py\"]`"));
        }
        Some(ReferenceCommand { words, folder })
    }

    fn reference_kernel(
        &mut self,
        keys: &ReferenceKeys,
        outer: &Scope,
        before: &Scope,
    ) -> Option<ReferenceKernel> {
        self.refuse(&keys.written, &["folder"], "needs `command`");
        let test = self.test;
        self.test =
            test.reference_kernel.as_deref().expect("a reference with no command is a kernel");
        let launch_keys = &self.test.keys.launch_keys;
        let code = self.code(outer);
        let launch = self.launch(launch_keys, keys.args.as_deref(), before);
        self.test = test;

        let mut launch = launch?;
        // A size that the kernel under test requires is not the reference's.
        if launch_keys.local.is_none() && launch_keys.block.is_none() {
            launch.local = None;
        }
        let device = match &keys.device {
            Some(selector) => Some(self.splice(selector, outer)?.to_string()),
            None => None,
        };
        Some(ReferenceKernel { code, launch, has_own_order: keys.args.is_some(), device })
    }

    /// The reference gets the very bytes of the test, so its language must lay them out alike.
    fn check_reference_can_take(
        &mut self,
        kernel: &Kernel,
        reference: &ReferenceKernel,
        span: &Span,
    ) {
        if reference.code.language == self.test.language {
            return;
        }
        for &position in &reference.launch.arguments {
            let argument = &kernel.arguments[position];
            let is_alike =
                matches!(argument.element, Element::Vector(vector) if vector.lanes() != 3);
            if !is_alike || argument.opaque.is_some() {
                let message = format!(
                    "a reference in another language cannot take `{}`: structs, 3-vectors and images differ",
                    argument.name
                );
                self.complain(span, message);
            }
        }
    }
}

impl Bound {
    /// The case with its reference kernel in place of its own steps, if it has one. It still judges
    /// the outputs that the reference is for, and of the others it asks nothing.
    pub fn into_reference(self) -> Option<Bound> {
        let Form::Kernel(mut test) = self.form else { return None };
        let ReferenceSource::Kernel(reference) = test.reference.take()?.source else { return None };
        let ReferenceKernel { mut code, launch, .. } = *reference;
        for argument in &mut test.arguments {
            argument.predicates.clear();
            if argument.reference_element.is_some() {
                continue;
            }
            argument.expect_file = None;
            argument.record_to = None;
            for after in &mut argument.outcomes {
                if !matches!(after, Postcondition::Unchanged) {
                    *after = Postcondition::Anything;
                }
            }
        }
        let form = Form::Kernel(Kernel {
            launches: vec![launch],
            steps: vec![TestStep::Launch(0)],
            expects_mismatch: false,
            expect_status: None,
            expect_printf: None,
            ..test
        });
        code.require_for(&form);
        Some(Bound { code, form, workload: self.workload })
    }
}
