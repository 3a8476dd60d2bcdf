"""Runs the material point method of examples/mpm on the CPU, at the benchmark's request.

usage: serve.py Taichi|Warp PARTICLES SIDE STEPS THREADS

The input is the particles, 16 floats each, and then requests. `r` runs the steps from the start,
and `p` asks for the particles. One byte acknowledges the particles and each run.
"""

import importlib
import os
import sys

import numpy as np

# Both libraries print, so the answers get the output to themselves.
answers = os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
requests = sys.stdin.buffer


def answer(data):
    answers.write(data)
    answers.flush()


library = importlib.import_module(f"on_{sys.argv[1].lower()}")
count, side, steps, threads = map(int, sys.argv[2:])
start = np.frombuffer(requests.read(64 * count), np.float32).reshape(count, 16)
# The benchmark's matrices are in columns.
affine = start[:, 6:15].reshape(count, 3, 3).transpose(0, 2, 1)
fields = [np.array(field, order="C") for field in (start[:, :3], start[:, 3:6], affine, start[:, 15])]
run, read = library.prepare(fields, side, threads)
answer(b".")

while request := requests.read(1):
    if request == b"r":
        run(steps)
        answer(b".")
    else:
        x, v, affine, volume = read()
        answer(np.column_stack([x, v, affine.transpose(0, 2, 1).reshape(count, 9), volume]).tobytes())
