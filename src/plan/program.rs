//! Groups cases into as few programs as is safe, since builds are most of a short run.

use super::wrapper;
use crate::device::Recipe;
use crate::spec::model::{Alias, Bound, Code, Form, Listing};
use crate::spec::{identifiers, without_comments};
use crate::value::Language;

/// CPU drivers generate code for each kernel, so cases share one; but too large a kernel is slow to build.
const CASES_PER_KERNEL: usize = 60;

/// What generated code is to be good at.
#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    QuickBuild,
    QuickRun,
}

/// How to reach a case in its program.
#[derive(Clone, Debug)]
pub enum Entry {
    /// A generated kernel, and the value that selects the case in it.
    Generated {
        kernel: String,
        selector: u32,
    },
    /// The user's only kernel: its name in the spec, and here.
    Renamed {
        original: String,
        kernel: String,
    },
    AsWritten,
}

pub struct Planned {
    pub recipe: Recipe,
    /// Positions among the cases given, with their entries.
    pub members: Vec<(usize, Entry)>,
}

/// Makes the compiler's messages name the user's own file and line.
pub(super) fn located(listing: &Listing) -> String {
    let file: String = listing
        .file
        .chars()
        .map(|c| if c == '"' || c == '\\' || c.is_control() { '/' } else { c })
        .collect();
    format!("#line {} \"{file}\"\n{}\n", listing.line, listing.text)
}

/// `body` with the case's macros and type names defined for it alone.
pub(super) fn with_macros(code: &Code, user_text: &str, body: &str) -> String {
    // Of the eleven `intn` and the like, only those in use are defined: a header may have its own.
    let mentioned = |name: &str| {
        let texts = code.defines.iter().map(|(_, body)| body.as_str()).chain([user_text]);
        texts.flat_map(identifiers).any(|word| word == name)
    };
    let includes = user_text.contains("#include");
    let (mut declarations, mut macros) = (String::new(), Vec::new());
    for (name, alias) in code.aliases.iter().filter(|(name, _)| includes || mentioned(name)) {
        // In C++ a macro called `T` would break every template with a parameter of that name.
        match (code.language, *alias) {
            (Language::OpenCl, Alias::Type(vector)) => macros.push((name, vector.to_string())),
            (Language::OpenCl, Alias::Width(width)) => macros.push((name, width.to_string())),
            _ if !mentioned(name) && !user_text.contains("#include \"") => {}
            (cuda, Alias::Type(vector))
                if cuda.has_type(vector) && (name != "halfn" || mentioned(name)) =>
            {
                declarations += &format!("typedef {} {name};\n", cuda.spelled(vector));
            }
            (_, Alias::Type(_)) => {}
            (_, Alias::Width(width)) => {
                declarations += &format!("constexpr int {name} = {width};\n")
            }
        }
    }
    let own = code.defines.iter().filter(|(name, _)| includes || mentioned(name));
    macros.extend(own.map(|(name, body)| (name, body.clone())));
    let defines: String =
        macros.iter().map(|(name, body)| format!("#define {name} {body}\n")).collect();
    let undefines: String = macros.iter().map(|(name, _)| format!("#undef {name}\n")).collect();
    format!("{declarations}{defines}{body}{undefines}")
}

/// Whether text could change the meaning of what follows it in a program.
fn reaches_out(text: &str) -> bool {
    let code = without_comments(text);
    let balanced = |open: char, close: char| {
        let depths = code.chars().scan(0i32, |depth, c| {
            *depth += i32::from(c == open) - i32::from(c == close);
            Some(*depth)
        });
        depths.fold((true, 0), |(never_below, _), depth| (never_below && depth >= 0, depth))
            == (true, 0)
    };
    let ends_cleanly = without_comments(&format!("{text}\n;")).ends_with(';');
    let directives = ["#", "%:", "??", "\\", "_Pragma"].iter().any(|mark| code.contains(mark));
    directives || !ends_cleanly || !balanced('{', '}') || !balanced('(', ')')
}

/// Where the name stands, if the text is one kernel and nothing else. Such kernels can share a
/// program, because none can see anything of another.
fn lone_kernel(text: &str) -> Option<std::ops::Range<usize>> {
    let code = without_comments(text);
    let (head, rest) = code.split_once('(')?;
    let [qualifier, "void", name] = head.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let (parameters, body) = rest.split_once('{')?;
    let closes_early = reaches_out(body.trim_end().strip_suffix('}')?);
    // Under its own name a kernel called as a built-in function would not build.
    let reserved = name == "main"
        || !crate::reference::overloads(name).is_empty()
        || name.starts_with("get_")
        || ["barrier", "printf", "prefetch", "all", "any"].contains(&name)
        || identifiers(body).any(|word| word == name);
    let lone = qualifier.trim_start_matches("__") == "kernel"
        && !parameters.contains(';')
        && !closes_early;
    let start = head.trim_end().len() - name.len();
    (lone && !reserved && !reaches_out(text) && !body.contains("__func__"))
        .then_some(start..start + name.len())
}

/// What goes before `text`, which has these codes in it.
fn prelude(codes: &[&Code], text: &str) -> String {
    let needs = |feature: &str| {
        codes.iter().any(|code| code.features.iter().any(|needed| needed == feature))
    };
    if codes[0].language == Language::Cuda {
        // The first is what nvcc includes by itself. The second is slow to read, and needs the toolkit's headers.
        let halves = needs("half") || text.contains("__half");
        return format!(
            "#include <cuda_runtime.h>\n{}",
            if halves { "#include <cuda_fp16.h>\n" } else { "" }
        );
    }
    let [writes, depth] =
        ["cl_khr_3d_image_writes", "cl_khr_depth_images"].map(|name| (name, name));
    let extensions = [("half", "cl_khr_fp16"), ("double", "cl_khr_fp64"), writes, depth]
        .into_iter()
        .filter(|(feature, _)| needs(feature));
    extensions
        .map(|(_, name)| {
            format!("#ifdef {name}\n#pragma OPENCL EXTENSION {name} : enable\n#endif\n")
        })
        .collect()
}

fn alone(code: &Code, generated: &str, user_text: &str, instances: Vec<String>) -> Recipe {
    let source = code.source.as_ref();
    let user_text = format!(
        "{}\n{user_text}\n{}",
        source.map_or("", |source| &source.text),
        instances.join(" ")
    );
    let body =
        with_macros(code, &user_text, &(source.map(located).unwrap_or_default() + generated));
    let folder =
        if code.folder.as_os_str().is_empty() { std::path::Path::new(".") } else { &code.folder };
    Recipe {
        text: prelude(&[code], &body) + &body,
        instances,
        spirv: code.spirv.clone(),
        options: code.options.clone(),
        wants_signatures: generated.is_empty(),
        include_folder: (user_text.contains("include") || code.options.contains("-I"))
            .then(|| folder.into()),
    }
}

fn merged(cases: &[&Bound], members: &[usize], aim: Aim) -> Planned {
    let codes: Vec<&Code> = members.iter().map(|&member| &cases[member].code).collect();
    let (mut text, mut entries) = (String::new(), Vec::new());
    let expressions: Vec<_> = (members.iter())
        .filter_map(|&member| match &cases[member].form {
            Form::Expression(test) => Some((member, test, &cases[member].code)),
            Form::Kernel(_) => None,
        })
        .collect();
    let alike = expressions.chunk_by(|a, b| wrapper::uses_local(a.1) == wrapper::uses_local(b.1));
    for group in alike
        .flat_map(|alike| alike.chunks(if aim == Aim::QuickBuild { CASES_PER_KERNEL } else { 1 }))
    {
        let kernel = format!("ocl_spec_{}", entries.len());
        text += &wrapper::kernel(
            &kernel,
            &group.iter().map(|&(_, test, code)| (test, Some(code))).collect::<Vec<_>>(),
            aim,
        );
        let entry = |(selector, (member, ..)): (u32, &(usize, _, _))| {
            (*member, Entry::Generated { kernel: kernel.clone(), selector })
        };
        entries.extend((0..).zip(group).map(entry));
    }
    let mut written: Vec<(&Code, Entry)> = Vec::new();
    for (&member, code) in members
        .iter()
        .zip(&codes)
        .filter(|(member, _)| matches!(cases[**member].form, Form::Kernel(_)))
    {
        let Some((mut source, name)) =
            code.source.clone().and_then(|s| lone_kernel(&s.text).map(|name| (s, name)))
        else {
            continue;
        };
        if written.last().is_none_or(|(previous, _)| previous != code) {
            let (original, kernel) =
                (source.text[name.clone()].to_string(), format!("ocl_spec_{}", entries.len()));
            source.text.replace_range(name, &kernel);
            text += &with_macros(code, &source.text, &located(&source));
            written.push((code, Entry::Renamed { original, kernel }));
        }
        entries.extend(written.last().map(|(_, entry)| (member, entry.clone())));
    }
    Planned {
        recipe: Recipe {
            text: prelude(&codes, &text) + &text,
            options: codes[0].options.clone(),
            wants_signatures: !written.is_empty(),
            ..Recipe::default()
        },
        members: entries,
    }
}

/// The programs for these cases. A case on its own is built exactly as it was written.
pub fn programs(cases: &[&Bound], aim: Aim) -> Vec<Planned> {
    let mut shared = indexmap::IndexMap::<_, Vec<usize>>::new();
    let mut planned: Vec<Planned> = Vec::new();
    let one_source = cases.iter().all(|case| case.code == cases[0].code);
    for (position, Bound { code, form, .. }) in cases.iter().enumerate() {
        let source = code.source.as_ref().map(|source| source.text.as_str());
        let can_share = match form {
            Form::Expression(test) => source.is_none() && !reaches_out(&test.expr.text),
            Form::Kernel(test) => {
                code.language == Language::OpenCl
                    && !one_source
                    && !test.launches.is_empty()
                    && source.and_then(lone_kernel).is_some()
            }
        };
        if can_share && !code.options.contains("-I") {
            // Enabling an extension changes what builds, so a kernel shares only with its like.
            let enabled = matches!(form, Form::Kernel(_)).then(|| prelude(&[code], ""));
            shared.entry((&code.options, enabled)).or_default().push(position);
            continue;
        }
        let (recipe, entry) = match form {
            Form::Expression(test) => {
                let kernel = String::from("ocl_spec_0");
                (
                    alone(
                        code,
                        &wrapper::kernel(&kernel, &[(test, None)], aim),
                        &test.expr.text,
                        Vec::new(),
                    ),
                    Entry::Generated { kernel, selector: 0 },
                )
            }
            Form::Kernel(test) => {
                let named = test.launches.iter().filter_map(|launch| launch.kernel.clone());
                let is_instance =
                    |name: &String| code.language == Language::Cuda && name.contains(['<', '(']);
                let instances: indexmap::IndexSet<String> = named.filter(is_instance).collect();
                (alone(code, "", "", Vec::from_iter(instances)), Entry::AsWritten)
            }
        };
        match planned.iter_mut().find(|program| program.recipe == recipe) {
            Some(same) => same.members.push((position, entry)),
            None => planned.push(Planned { recipe, members: vec![(position, entry)] }),
        }
    }
    shared.values().map(|members| merged(cases, members, aim)).chain(planned).collect()
}
