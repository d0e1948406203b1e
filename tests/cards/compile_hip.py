#!/usr/bin/env python3
"""Compiles a folder's `.hip` kernels to AMD machine code, with ROCm's run-time compiler and CubeCL's options."""

import ctypes
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context
from pathlib import Path

ROCM = Path(os.environ.get("ROCM_PATH", "/opt/rocm"))
OPTIONS = [b"--std=c++17", b"-O3", b"--offload-arch=gfx90a", b"-I" + bytes(ROCM / "include")]
MOST_SECONDS = 300
hiprtc = ctypes.CDLL(str(ROCM / "lib" / "libhiprtc.so"))


def failure(source: Path) -> str | None:
    """The compiler's log, if it refuses the kernel."""
    signal.alarm(MOST_SECONDS)
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    hiprtc.hiprtcCreateProgram(ctypes.byref(program), source.read_bytes(), b"kernel.hip", 0, None, None)
    options = (ctypes.c_char_p * len(OPTIONS))(*OPTIONS)
    status = hiprtc.hiprtcCompileProgram(program, len(options), options)
    hiprtc.hiprtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    hiprtc.hiprtcGetProgramLog(program, log)
    hiprtc.hiprtcDestroyProgram(ctypes.byref(program))
    return f"{source}:\n{log.value.decode()}" if status else None


def failure_or_crash(source: Path) -> str | None:
    """Each kernel gets a process, so that a crash or a hang of the compiler names its kernel."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        try:
            return process.submit(failure, source).result()
        except BrokenProcessPool:
            return f"{source}: the compiler crashed, or took over {MOST_SECONDS} s"


def main() -> None:
    sources = sorted(Path(sys.argv[1]).glob("*.hip"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = [log for log in pool.map(failure_or_crash, sources) if log]
    print(*failures, f"hiprtc compiled {len(sources) - len(failures)} of {len(sources)} kernels", sep="\n")
    sys.exit(bool(failures) or not sources)


if __name__ == "__main__":
    main()
