"""Compiles every schedule of every pipeline into one library.

usage: build.py FOLDER avx512|avx2

Objects stay in FOLDER/halide, and only those that are missing are compiled.
"""

import os
import resource
import subprocess
import sys
from pathlib import Path

import halide as hl

from pipelines import PIPELINES

HALIDE = Path(hl.install_dir())
FEATURES = {
    "avx2": "sse41-avx-f16c-fma-avx2",
    "avx512": "sse41-avx-f16c-fma-avx2-avx512-avx512_skylake",
}
CUDA = "cuda-cuda_capability_86"

# Each autoscheduler's settings, by whether it schedules for a GPU.
AUTOSCHEDULERS = {
    False: {
        "Adams2019": {"parallelism": "16"},
        "Mullapudi2016": {"parallelism": "16"},
    },
    True: {"Anderson2021": {"parallelism": "132", "beam_size": "1"}},
}
# An autoscheduler that takes more processor time over a pipeline is left out for it. With 0,
# none is started.
SECONDS = int(os.environ.get("AUTOSCHEDULER_SECONDS", 600))


def fix_sizes(buffer, size):
    stride = 1
    for axis, length in enumerate(size):
        buffer.dim(axis).set_bounds(0, length).set_stride(stride)
        stride *= length
    buffer.set_host_alignment(64)
    buffer.set_estimates([(0, length) for length in size])


def compile_one(name, on_gpu, schedule, target, path):
    made = next(make for make in PIPELINES if make.__name__ == name)()
    fix_sizes(made.input, made.input_size)
    fix_sizes(made.output.output_buffer(), made.output_size)
    made.output.set_estimates([(0, length) for length in made.output_size])
    pipeline = hl.Pipeline(made.output)
    if schedule in AUTOSCHEDULERS[on_gpu]:
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS))
        hl.load_plugin(str(next(HALIDE.glob(f"lib*/libautoschedule_{schedule.lower()}.so"))))
        settings = hl.AutoschedulerParams(schedule, AUTOSCHEDULERS[on_gpu][schedule])
        pipeline.apply_autoscheduler(target, settings)
    else:
        for axis, length in zip(made.output.args(), made.output_size):
            made.output.bound(axis, 0, length)
        (made.gpu if on_gpu else made.cpu)[schedule]()
    outputs = {hl.OutputFileType.object: str(path)}
    outputs[hl.OutputFileType.stmt] = str(path.with_suffix(".stmt"))
    pipeline.compile_to(outputs, [made.input], path.stem, target)


def compile_apart(name, on_gpu, schedule, target, path):
    """In a process of its own, since an autoscheduler may abort or never end."""
    command = [sys.executable, "-B", __file__, "--one", name, str(int(on_gpu)), schedule]
    command += [target, path]
    automatic = schedule in AUTOSCHEDULERS[on_gpu]
    if automatic and SECONDS == 0:
        return
    print(f"{path.stem}: {schedule}", flush=True)
    if subprocess.run(command, check=not automatic).returncode != 0:
        print(f"{path.stem} is left out", flush=True)
        path.with_suffix(".failed").touch()


def describe(buffer_type, size):
    code = "float" if buffer_type.is_float() else "uint"
    lengths = ", ".join(map(str, size))
    return f"{{halide_type_t(halide_type_{code}, {buffer_type.bits()}), {{{lengths}}}}}"


def build(folder, instructions):
    objects = folder / "halide"
    objects.mkdir(parents=True, exist_ok=True)
    host = f"x86-64-linux-{FEATURES[instructions]}"
    paths, declarations, entries = [], [], []
    for make in PIPELINES:
        name, made = make.__name__, make()
        input = describe(made.input.type(), made.input_size)
        output = describe(made.output.types()[0], made.output_size)
        for on_gpu in (False, True):
            by_hand = made.gpu if on_gpu else made.cpu
            device = "cuda" if on_gpu else instructions
            target = f"x86-64-linux-{CUDA}" if on_gpu else host
            for number, schedule in enumerate([*AUTOSCHEDULERS[on_gpu], *by_hand]):
                path = objects / f"{name}_{device}_{number}.o"
                if not path.exists() and not path.with_suffix(".failed").exists():
                    compile_apart(name, on_gpu, schedule, f"{target}-no_runtime", path)
                if path.exists():
                    title = f"by hand: {schedule}" if schedule in by_hand else schedule
                    fields = f'"{name}", {int(on_gpu)}, "{title}", {path.stem}, {input}, {output}'
                    paths.append(path)
                    declarations.append(f'extern "C" Function {path.stem};\n')
                    entries.append(f"    {{{fields}}},\n")

    table = [*declarations, "static const Schedule SCHEDULES[] = {\n", *entries, "};\n"]
    (objects / "schedules.h").write_text("".join(table))
    runtime = objects / "runtime.o"
    hl.compile_standalone_runtime(str(runtime), hl.Target(f"x86-64-linux-{CUDA}"))
    source = Path(__file__).with_name("library.cpp")
    flags = ["-O2", "-std=c++17", "-shared", "-fPIC", "-s", f"-I{HALIDE}/include", f"-I{objects}"]
    library = folder / f"halide-{instructions}.so"
    link = ["c++", *flags, source, *paths, runtime, "-ldl", "-lpthread", "-o", library]
    subprocess.run(link, check=True)


if sys.argv[1] == "--one":
    name, on_gpu, schedule, target, path = sys.argv[2:]
    compile_one(name, on_gpu == "1", schedule, hl.Target(target), Path(path))
else:
    build(Path(sys.argv[1]), sys.argv[2])
