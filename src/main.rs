use std::process::ExitCode;

fn main() -> ExitCode {
    yarnsim::cli::main()
}
