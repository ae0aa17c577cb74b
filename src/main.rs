/// Binding cases makes many small allocations, which took a third of lint's time with glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    ocl_spec::command_line()
}
