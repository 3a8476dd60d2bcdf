# Building for Windows, and running there under wine.
source "$support/cross.sh"

windows=x86_64-pc-windows-msvc
export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER=$support/lld-link
export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUNNER=$support/wine

# import_library DLL FUNCTION..
import_library() {
    printf '%s\n' "LIBRARY $1.dll" EXPORTS "${@:2}" >"$1.def"
    x86_64-w64-mingw32-dlltool --input-def "$1.def" --output-lib "$1.a"
}

# MinGW's import libraries under Microsoft's names, and two for the functions that it lacks or gets wrong.
make_libraries() (
    mkdir "$AMBIDEX_PLATFORMS/windows-libraries"
    cd "$AMBIDEX_PLATFORMS/windows-libraries"
    for library in /usr/x86_64-w64-mingw32/lib/lib*.a; do
        name=${library##*/lib}
        ln -s "$library" "${name%.a}.lib"
    done
    ln -s mingwex.lib legacy_stdio_definitions.lib
    local maths=(acos acosh asin asinh atan atan2 atanh cbrt cos cosh exp exp2 expm1 fma fmod log log10 log1p log2 pow round sin sinh tan tanh)
    import_library ucrtbase "${maths[@]}" "${maths[@]/%/f}"
    import_library vcruntime140 __CxxFrameHandler3 _CxxThrowException
)

# Debian 12's wine 8 cannot run wgpu on Direct3D 12, so wine 10 is unpacked from Debian 13.
unpack_wine() {
    local root=$AMBIDEX_PLATFORMS/debian-13
    mmdebstrap --quiet --variant=extract --include=wine64,wine,libvulkan1 trixie "$root"
    # The package's installer would do this: wine needs zlib, marked as one of its own libraries.
    local zlib=$root/usr/lib/x86_64-linux-gnu/wine/x86_64-windows/zlib1.dll
    cp "$root/usr/x86_64-w64-mingw32/lib/zlib1.dll" "$zlib"
    printf 'Wine builtin DLL\0' | dd of="$zlib" bs=1 seek=64 conv=notrunc status=none
}

install_debian gcc-mingw-w64-x86-64-win32 mmdebstrap bubblewrap
once windows-libraries make_libraries
once debian-13 unpack_wine
once wine "$support/wine" wineboot --init
