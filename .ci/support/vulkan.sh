# Choosing the Vulkan driver that the tests see.

# use_driver LIBRARY
use_driver() {
    install_debian libvulkan1
    driver=$1
    export VK_ICD_FILENAMES=$AMBIDEX_PLATFORMS/${driver##*/}.json
    printf '{"file_format_version": "1.0.0", "ICD": {"library_path": "%s", "api_version": "1.3.0"}}\n' "$driver" >"$VK_ICD_FILENAMES"
    unset VK_DRIVER_FILES
}

use_mesa() {
    install_conda mesa mesa-lavapipe=26
    use_driver "$AMBIDEX_PLATFORMS/mesa/lib/libvulkan_lvp.so"
}

# Shows the driver in use as a GPU of no known make.
use_stand_in() {
    build_tool stand-in
    export STAND_IN_FOR=$driver STAND_IN=$tools/libstand_in.so
    use_driver "$STAND_IN"
}
