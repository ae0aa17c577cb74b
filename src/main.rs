fn main() -> std::process::ExitCode {
    ocl_spec::cli::main()
}
