use std::process::ExitCode;

/// It asks the kernel for huge pages, without which a large run spends much of its time on page tables.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    yarnsim::cli::main()
}
