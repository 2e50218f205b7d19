"""The child process of `cocotb_runner`: SIMULATOR build|test JSON_ARGUMENTS."""

import json
import shlex
import shutil
import sys
from pathlib import Path

from cocotb_tools import config
from cocotb_tools.runner import get_runner

if __name__ == "__main__":
    simulator, action, arguments = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
    runner = get_runner(simulator)
    if action == "build":
        flags = []
        if simulator == "verilator":
            # Python is the slow side of a bench, so the C++ is compiled for a quick build, as one file.
            flags = ["--output-split", "0", "-CFLAGS", "-O0", "--no-MMD"]
            # The runner puts both paths into a makefile as they are, and cocotb may lie under a name with spaces.
            config.share_dir = shutil.copytree(config.share_dir, Path("sim_build", "share"))
            config.libs_dir = Path(shlex.quote(str(config.libs_dir)))
        runner.build(**arguments, build_args=flags, timescale=("1ns", "1ps"))
    else:
        runner.test(**arguments, hdl_toplevel_lang="verilog", build_dir=".", results_xml="results.xml", seed=0)
