fn main() -> std::process::ExitCode {
    panewise::main()
}
