//! Runs the real binary on real drivers, in a folder of its own.

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn shipped(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

static FAULTY_DRIVER: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    // Each process builds its own and renames it, so that no other loads half a library.
    let built = folder.join(format!("faulty_driver.{}", std::process::id()));
    let library = folder.join("faulty_driver.so");
    let mut compile = Command::new("cc");
    compile
        .args(["-Wall", "-Werror", "-shared", "-fPIC", "-o"])
        .arg(&built)
        .arg(root().join("tests/suite/faulty_driver.c"));
    assert!(compile.args(["-Wl,--no-as-needed", "-l:libOpenCL.so.1"]).status().unwrap().success());
    std::fs::rename(built, &library).unwrap();
    library
});

pub struct Lab {
    folder: tempfile::TempDir,
    /// `None` for the drivers of the machine.
    driver: Option<PathBuf>,
    pub fault: Option<&'static str>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Lab {
    /// `driver` is a folder of `target/drivers`, such as `pocl`, `intel` or `both`;
    /// or `none`, or `system` for those of the machine, CUDA included.
    pub fn on(driver: &str) -> Lab {
        let folder = tempfile::tempdir().unwrap();
        let driver = match driver {
            "system" => None,
            "none" => Some(folder.path().into()),
            name => {
                let vendors = root().join("target/drivers").join(name);
                assert!(vendors.is_dir(), "the drivers are not set up: run scripts/test");
                Some(vendors)
            }
        };
        Lab { folder, driver, fault: None }
    }

    /// On the Intel runtime, which has every feature, with `spec` as `t.toml`.
    pub fn with(spec: &str) -> Lab {
        let lab = Lab::on("intel");
        lab.write("t.toml", spec);
        lab
    }

    pub fn faulty(self, fault: &'static str) -> Lab {
        Lab { fault: Some(fault), ..self }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env("LAB", self.folder.path());
        if let Some(fault) = self.fault {
            command
                .env("OPENCL_DYLIB_PATH", &*FAULTY_DRIVER)
                .env("FAULT", fault)
                .env("FAULT_ONCE", self.path("once"));
        }
        if let Some(vendors) = &self.driver {
            command.env("OCL_ICD_VENDORS", vendors).env_remove("OCL_ICD_FILENAMES");
            command
                .env("CUDA_VISIBLE_DEVICES", "")
                .env("CUDA_PATH", root().join("target/drivers/cuda"));
        }
        command.env_remove("CLICOLOR_FORCE");
        command
    }

    /// `$ROOT` in the arguments is the repository.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_ocl-spec"));
        command.args(
            shlex::split(arguments)
                .unwrap()
                .iter()
                .map(|word| word.replace("$ROOT", root().to_str().unwrap())),
        );
        command
    }

    pub fn call(&self, arguments: &str) -> Ran {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!stderr.contains("panicked") && !stdout.contains("panicked"), "{stdout}{stderr}");
        Ran { code: output.status.code().unwrap(), stdout, stderr }
    }

    /// Runs `t.toml` with a JSON report.
    pub fn run(&self, options: &str) -> Ran {
        self.call(&format!("run t.toml --format json {options}"))
    }

    /// The processes that descend from this lab's commands.
    pub fn processes(&self) -> usize {
        let mark = format!("LAB={}\0", self.folder.path().display());
        let environments = glob::glob("/proc/[0-9]*/environ")
            .unwrap()
            .flatten()
            .filter_map(|path| std::fs::read(path).ok());
        environments.filter(|bytes| String::from_utf8_lossy(bytes).contains(&mark)).count()
    }
}

pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let happened = (0..6000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        condition()
    });
    assert!(happened, "waited in vain until {what}");
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|_| panic!("no JSON in:\n{}\n{}", self.stdout, self.stderr))
    }

    pub fn cases(&self) -> Vec<Value> {
        self.json()["cases"].as_array().unwrap().clone()
    }

    pub fn case(&self, id: &str) -> Value {
        self.cases()
            .into_iter()
            .find(|case| case["id"] == id)
            .unwrap_or_else(|| panic!("no {id} in {}", self.stdout))
    }

    /// The cases without what differs from run to run.
    pub fn verdicts(&self) -> Vec<Value> {
        let mut cases = self.cases();
        for case in &mut cases {
            case.as_object_mut().unwrap().remove("seconds");
        }
        cases
    }

    /// Each test's name starts with the status that its cases must have: `fail_one_lane`.
    pub fn assert_statuses_as_named(&self) {
        let unexpected = |case: &Value| {
            let name = case["id"].as_str().unwrap().split('/').nth(1).unwrap();
            case["status"] != name.split('_').next().unwrap()
        };
        let unexpected: Vec<String> =
            self.cases().into_iter().filter(unexpected).map(|case| case.to_string()).collect();
        assert!(unexpected.is_empty() && !self.cases().is_empty(), "{}", unexpected.join("\n\n"));
    }

    pub fn assert_says(&self, id: &str, words: &str) {
        let case = self.case(id).to_string();
        assert!(case.contains(words), "no `{words}` in {case}");
    }
}
