"""The child process of `cocotb_runner`: SIMULATOR build|test JSON_ARGUMENTS."""

import json
import sys

from cocotb_tools.runner import get_runner

if __name__ == "__main__":
    simulator, action, arguments = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
    runner = get_runner(simulator)
    if action == "build":
        # Python is the slow side of a bench, so the C++ is compiled for a quick build, as one file.
        flags = ["--output-split", "0", "-CFLAGS", "-O0"] if simulator == "verilator" else []
        runner.build(**arguments, build_args=flags, timescale=("1ns", "1ps"))
    else:
        runner.test(**arguments, hdl_toplevel_lang="verilog", build_dir=".", results_xml="results.xml", seed=0)
