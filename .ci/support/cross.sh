# Building for other systems.

# cross COMMAND TARGET ARGUMENT..: cargo, from a toolchain that has Windows' standard library and the source of any other.
cross() {
    local packages=(rust rust-src rust-std-x86_64-unknown-linux-gnu rust-std-x86_64-pc-windows-msvc)
    install_conda rust --no-deps "${packages[@]/%/=1.95.0}"
    PATH=$AMBIDEX_PLATFORMS/rust/bin:$PATH cargo "$1" --target "$2" --locked \
        --config "$support/cross.toml" --profile cross --target-dir "$AMBIDEX_PLATFORMS/$2-build" "${@:3}"
}
