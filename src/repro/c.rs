//! Writes a replay as one C file that needs only an OpenCL loader, or CUDA's driver and NVRTC.

use crate::device::{DeviceInfo, Geometry, HEADERS, nvrtc_options};
use crate::run::{Replay, ReplayArgument, Witness};
use crate::spec::model::Launch;
use crate::value::{Language, Scalar};
use std::fmt::Write;

const TEMPLATES: [&str; 2] = [include_str!("opencl.c.in"), include_str!("cuda.c.in")];

const CREATE_EVERY_KERNEL: &str = r#"    static char names[1 << 20];
    clGetProgramInfo(program, 0x1168 /* CL_PROGRAM_KERNEL_NAMES */, sizeof names, names, NULL);
    for (char *name = strtok(names, ";"); name; name = strtok(NULL, ";")) {
        handle kernel;
        size_t size;
        CHECK(kernel = clCreateKernel(program, name, &status));
        CHECK(status = clGetKernelWorkGroupInfo(kernel, device, 0x11b0 /* CL_KERNEL_WORK_GROUP_SIZE */, sizeof size, &size, NULL));
    }
"#;

/// A C string literal, which no text can end early.
fn quoted(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b'\n' => "\\n".into(),
        b'"' | b'\\' | b'?' => format!("\\{}", byte as char),
        b' '..=b'~' => (byte as char).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escaped).collect::<String>())
}

/// The bytes as an array of their scalars' bits, where all scalars are of one type.
fn array(name: &str, argument: &ReplayArgument, bytes: &[u8]) -> String {
    let first = argument.leaves.first().map(|leaf| leaf.scalar);
    let alike = |scalar: &Scalar| {
        argument
            .leaves
            .iter()
            .all(|leaf| leaf.scalar == *scalar && leaf.offset % scalar.size() == 0)
    };
    let scalar = first
        .filter(|scalar| alike(scalar) && argument.stride.is_multiple_of(scalar.size()))
        .unwrap_or(Scalar::Uchar);
    let values: Vec<u64> =
        (0..bytes.len()).step_by(scalar.size()).map(|at| scalar.read(bytes, at)).collect();
    let explained = scalar.is_float() && values.len() <= 256;
    let entry = |&bits: &u64| {
        if explained {
            format!("{} /* {} */,", scalar.hex(bits), scalar.decimal(bits))
        } else {
            scalar.hex(bits) + ","
        }
    };
    let lines: String = values
        .chunks(if explained { 4 } else { 8 })
        .map(|line| format!("    {}\n", line.iter().map(entry).collect::<Vec<_>>().join(" ")))
        .collect();
    let label =
        format!("{} {}", argument.declared, argument.name).replace(['*', '/', '\\', '?'], "_");
    format!("/* {label} */\nstatic uint{}_t {name}[] = {{\n{lines}}};\n", scalar.bits())
}

/// The text as string literals, one to a line.
fn lines(text: &str) -> String {
    let own = text.lines().filter(|line| !line.starts_with("#line "));
    own.fold("\"\"".into(), |all, line| format!("{all}\n    {}", quoted(&format!("{line}\n"))))
}

fn repeated(launch: &Launch) -> String {
    let times = launch.repeat;
    if times > 1 {
        format!("        for (int round = 0; round < {times}; round++)\n    ")
    } else {
        String::new()
    }
}

fn cuda_launch(kernel: &str, launch: &Launch, arguments: &[ReplayArgument]) -> String {
    let pointer = |&slot: &usize| {
        format!("{}{slot}, ", if arguments[slot].is_buffer { "&memory" } else { "data" })
    };
    let (pointers, shared): (String, _) =
        (launch.arguments.iter().map(pointer).collect(), launch.shared);
    let geometry = Geometry::from(launch);
    let sizes: String =
        geometry.grid_and_block().as_flattened().iter().map(|size| format!("{size}, ")).collect();
    format!(
        "    {{\n        handle kernel;\n        void *arguments[] = {{{pointers}NULL}};\n        \
         CHECK(status = cuModuleGetFunction(&kernel, module, {}));\n        \
         cuFuncSetAttribute(kernel, 8 /* the most dynamic shared memory */, {shared});\n{}        \
         CHECK(status = cuLaunchKernel(kernel, {sizes}{shared}, NULL, arguments, NULL));\n    }}\n",
        quoted(kernel),
        repeated(launch),
    )
}

/// What the template builds the source with.
fn build_settings(replay: &Replay, device: &DeviceInfo) -> String {
    if device.language == Language::OpenCl {
        let (options, platform) = (quoted(&replay.options), quoted(&device.platform));
        return format!(
            "static const char *options = {options};\nstatic const char *failing_platform = {platform};\n"
        );
    }
    let list = |name: &str, items: Vec<String>| {
        format!(
            "static const char *{name}[] = {{{}NULL}};\n",
            items.into_iter().map(|item| item + ", ").collect::<String>()
        )
    };
    let (mut settings, mut names, mut texts) = (String::new(), Vec::new(), Vec::new());
    for (position, (aliases, text)) in HEADERS.iter().enumerate() {
        let used: Vec<_> = aliases.iter().filter(|name| replay.text.contains(*name)).collect();
        settings.extend(
            used.first()
                .map(|_| format!("static const char header{position}[] = {};\n", lines(text))),
        );
        texts.extend(used.iter().map(|_| format!("header{position}")));
        names.extend(used.iter().map(|name| quoted(name)));
    }
    let options =
        nvrtc_options(&replay.options, device.architecture.as_deref()).unwrap_or_default();
    let [options, instances] =
        [&options, &replay.instances].map(|all| all.iter().map(|one| quoted(one)).collect());
    let lists = [
        ("headers", texts),
        ("header_names", names),
        ("options", options),
        ("instances", instances),
    ];
    settings + &lists.map(|(name, items)| list(name, items)).concat()
}

fn opencl_launch(kernel: &str, launch: &Launch, arguments: &[ReplayArgument]) -> String {
    let mut c = format!(
        "    {{\n        handle kernel;\n        CHECK(kernel = clCreateKernel(program, {}, &status));\n",
        quoted(kernel)
    );
    for (position, &slot) in launch.arguments.iter().enumerate() {
        let value = match &arguments[slot] {
            ReplayArgument { local_bytes: Some(bytes), .. } => format!("{bytes}, NULL"),
            ReplayArgument { is_buffer: true, .. } => format!("sizeof(handle), &memory{slot}"),
            _ => format!("sizeof data{slot}, data{slot}"),
        };
        let _ = writeln!(c, "        CHECK(status = clSetKernelArg(kernel, {position}, {value}));");
    }
    let [offset, global, local] = [
        ("offset", launch.offset.as_ref()),
        ("global", Some(&launch.global)),
        ("local", launch.local.as_ref()),
    ]
    .map(|(name, sizes)| {
        let Some(sizes) = sizes else { return "NULL" };
        let _ = writeln!(
            c,
            "        const size_t {name}[] = {{{}}};",
            sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ")
        );
        name
    });
    c += &repeated(launch);
    let dimensions = launch.global.len();
    c + &format!(
        "        CHECK(status = clEnqueueNDRangeKernel(queue, kernel, {dimensions}, {offset}, {global}, {local}, 0, NULL, NULL));\n    }}\n"
    )
}

fn read(from: &str, offset: &str, into: &str) -> String {
    format!("    READ({from}, {offset}, {into});\n")
}

fn value_check(scalar: Scalar, accepted: &[[u64; 2]], accepts_nan: bool) -> String {
    let sign = 1u64 << (scalar.bits() - 1);
    // Bit patterns count up with the magnitude, so a range that crosses zero is two ranges of bits.
    let halves = accepted
        .iter()
        .flat_map(|&[low, high]| [[low, high.min(sign - 1)], [low.max(sign), high]])
        .filter(|[low, high]| low <= high);
    let between = |ends: [u64; 2]| {
        let [a, b] = ends.map(|rank| scalar.unrank(rank));
        if a == b {
            format!("got == {}", scalar.hex(a))
        } else {
            format!("(got >= {} && got <= {})", scalar.hex(a.min(b)), scalar.hex(a.max(b)))
        }
    };
    let nan = scalar.format().filter(|_| accepts_nan).map(|f| {
        format!("(got & {}) > {}", scalar.hex(sign - 1), scalar.hex(f.encode(f64::INFINITY)))
    });
    halves.map(between).chain(nan).reduce(|a, b| format!("{a} || {b}")).unwrap_or("0".into())
}

fn verdict(witness: &Witness, replay: &Replay, data: &mut String) -> String {
    match witness {
        Witness::Value { slot, offset, scalar, label, expected, accepted, accepts_nan } => {
            let (c_type, pattern, cast) = match scalar {
                Scalar::Float => ("float", "%.9g", "double"),
                Scalar::Double => ("double", "%.17g", "double"),
                _ if scalar.is_unsigned() || scalar.is_float() => {
                    (&*format!("uint{}_t", scalar.bits()), "%llu", "unsigned long long")
                }
                _ => (&*format!("int{}_t", scalar.bits()), "%lld", "long long"),
            };
            format!(
                "    uint{}_t got;\n    {c_type} value;\n{}    memcpy(&value, &got, sizeof got);\n    int right = {};\n    \
                 printf(\"%s: %s is {pattern} (0x%llx), expected %s\\n\", right ? \"ok\" : \"WRONG\", {}, ({cast})value, (unsigned long long)got, {});\n    \
                 return !right;\n",
                scalar.bits(),
                read(&format!("memory{slot}"), &offset.to_string(), "got"),
                value_check(*scalar, accepted, *accepts_nan),
                quoted(label),
                quoted(expected),
            )
        }
        Witness::Stray { slot, offset } => format!(
            "    static unsigned char after[sizeof padded{slot}];\n{}    memcpy(after + {guard}, data{slot}, sizeof data{slot});\n    \
             int wrong = memcmp(after, padded{slot}, sizeof after) != 0;\n    \
             printf(wrong ? \"WRONG: the kernel wrote outside %s, near byte {offset}\\n\" : \"ok: nothing was written outside %s\\n\", {});\n    return wrong;\n",
            read(&format!("whole{slot}"), "0", "after"),
            quoted(&replay.arguments[*slot].name),
            guard = replay.arguments[*slot].guard_bytes,
        ),
        Witness::Contents { slot, bytes, rule } => {
            *data += &array("wrong_result", &replay.arguments[*slot], bytes);
            format!(
                "{}    int same = !memcmp(data{slot}, wrong_result, sizeof wrong_result);\n    \
                 printf(same ? \"WRONG: the result breaks %s\\n\" : \"the result is not the one that broke %s\\n\", {});\n    return same;\n",
                read(&format!("memory{slot}"), "0", &format!("data{slot}")),
                quoted(rule),
            )
        }
    }
}

/// Makes a buffer the window of a larger one, which has the same guard zones as in the case.
fn guarded_buffer(slot: usize, guard: usize) -> String {
    format!(
        "    static unsigned char padded{slot}[2 * {guard} + sizeof data{slot}];
    for (size_t at = 0; at < {guard}; at++) {{
        const unsigned char *pattern = (const unsigned char *)guard{slot};
        padded{slot}[{guard} - 1 - at] = pattern[sizeof guard{slot} - 1 - at % sizeof guard{slot}];
        padded{slot}[{guard} + sizeof data{slot} + at] = pattern[at % sizeof guard{slot}];
    }}
    memcpy(padded{slot} + {guard}, data{slot}, sizeof data{slot});
    handle whole{slot};
    CREATE(whole{slot}, padded{slot});
    WINDOW(memory{slot}, whole{slot}, {guard}, sizeof data{slot});
"
    )
}

pub fn c_program(replay: &Replay, device: &DeviceInfo) -> String {
    let mut data = format!(
        "static const char *source = {};\n{}\n",
        lines(&replay.text),
        build_settings(replay, device)
    );
    let mut body = String::new();

    for (slot, argument) in
        replay.arguments.iter().enumerate().filter(|(_, argument)| argument.local_bytes.is_none())
    {
        data.extend(
            (!argument.bytes.is_empty())
                .then(|| array(&format!("data{slot}"), argument, &argument.bytes)),
        );
        body.extend(argument.is_buffer.then(|| format!("    handle memory{slot} = NULL;\n")));
        if !argument.is_buffer || argument.bytes.is_empty() {
            continue;
        }
        if replay.needs_guards && argument.guard_bytes > 0 {
            data += &array(&format!("guard{slot}"), argument, &argument.guard_pattern);
            body += &guarded_buffer(slot, argument.guard_bytes);
        } else {
            let _ = writeln!(body, "    CREATE(memory{slot}, data{slot});");
        }
    }
    let launch = [opencl_launch, cuda_launch][device.language as usize];
    body.extend(
        replay.launches.iter().map(|each| launch(&each.symbol, &each.launch, &replay.arguments)),
    );
    // The case may have failed before its first launch, as its kernels were created.
    if replay.launches.is_empty() && device.language == Language::OpenCl {
        body += CREATE_EVERY_KERNEL;
    }
    body += "    FINISH();\n";
    body += &replay
        .witness
        .as_ref()
        .map_or("    puts(\"it ran to its end\");\n    return 0;\n".into(), |witness| {
            verdict(witness, replay, &mut data)
        });
    // Piece by piece, so that a marker in the user's text is left alone.
    let pieces = ["", "", "", &data, "", &body, ""];
    TEMPLATES[device.language as usize]
        .split('@')
        .zip(pieces)
        .enumerate()
        .map(|(position, (fixed, piece))| if position % 2 == 0 { fixed } else { piece })
        .collect()
}
