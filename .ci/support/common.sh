# What every platform's script starts with: where things go, how to install them, and how to run the suites.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
support=$PWD/.ci/support

# Downloads and cross builds.
export AMBIDEX_PLATFORMS=${AMBIDEX_PLATFORMS:-${CARGO_TARGET_DIR:-$PWD/target}/platforms}
mkdir -p "$AMBIDEX_PLATFORMS"
export XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-$AMBIDEX_PLATFORMS}

install_debian() {
    dpkg --status "$@" >/dev/null 2>&1 && return
    local sudo=
    [ "$(id -u)" = 0 ] || sudo=sudo
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

# once FOLDER COMMAND..: runs a command that makes that folder of $AMBIDEX_PLATFORMS, unless it has already succeeded.
once() {
    local folder=$AMBIDEX_PLATFORMS/$1
    shift
    [ "$(cat "$folder.done" 2>/dev/null)" = "$*" ] && [ -d "$folder" ] && return
    rm -rf "$folder" "$folder.done"
    "$@"
    echo "$*" >"$folder.done"
}

# install_conda FOLDER PACKAGE..
install_conda() {
    once "$1" micromamba create --quiet --yes --channel conda-forge --prefix "$AMBIDEX_PLATFORMS/$1" "${@:2}"
}

# Dawn's own package, which has Tint, and Microsoft's FXC and DXC for Windows.
install_dawn() {
    dawn=$AMBIDEX_PLATFORMS/dawn/node_modules/webgpu
    once dawn npm install --silent --ignore-scripts --prefix "$AMBIDEX_PLATFORMS/dawn" webgpu@0.6.2
}

# Builds a package of .ci/tools into the folder $tools.
build_tool() {
    tools=$AMBIDEX_PLATFORMS/tools/debug
    cargo build --quiet --locked --manifest-path .ci/tools/Cargo.toml --target-dir "$AMBIDEX_PLATFORMS/tools" --package "$1"
}

# A script's arguments go to `cargo test` in place of these, as in `.ci/platforms.d/mesa --test gpu floats`.
suites=(--test conformance --test language --test library --test ops)
gpu_suites=("${suites[@]}" --test gpu --test random)

# `--workspace` makes these the binaries that `.ci/run` builds.
cargo_test=(cargo test --workspace)

# Runs tests on the GPU alone.
test_gpu() {
    [ $# -gt 0 ] || set -- "${gpu_suites[@]}"
    export AMBIDEX_REQUIRE_GPU=1 AMBIDEX_TEST_DEVICES=${AMBIDEX_TEST_DEVICES:-gpu}
    "${cargo_test[@]}" --no-fail-fast "$@"
}

# Runs one module of tests/platforms.
test_platform() {
    cargo test --workspace --test platforms -- --ignored --show-output "$1::"
}
