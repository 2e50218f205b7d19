"""Classifies a picture of a digit on the engine's RTL, and shows what skipping zeros saves in each layer.

python examples/mnist/classify.py [PICTURE]
"""

import argparse
import logging
import sys
from pathlib import Path
from typing import Any

import systolith
from systolith.network.inputs import read_samples
from systolith.toolchain.datasheet import markdown_table

HERE = Path(__file__).parent


def _lines(report: dict[str, Any]) -> list[dict[str, Any]]:
    whole = {"name": "All, with input and output", "cycles": round(report["cycles_per_inference"])}
    return [*report["layers"], report | whole]


def main(picture: Path, **engine: Any) -> None:
    pixels = read_samples(picture, (1, 28, 28))
    if pixels.mean() > 127:  # the network knows light digits on a dark ground
        pixels = 255 - pixels
    dense, skipping = (
        systolith.infer(HERE / "model.onnx", pixels / 255, zero_skip=on, **engine).report for on in (False, True)
    )
    print(f"The digit is {skipping['class']}.\n")

    # A no-op saves no cycle: the array runs as it does when dense, and multipliers that meet zeros hold still.
    table = []
    for plain, skipped in zip(_lines(dense), _lines(skipping), strict=True):
        before, after, still = plain["cycles"], skipped["cycles"], plain["multipliers_still"]
        table.append([plain["name"], before, f"{before} ({still:.0%} still)", after, f"{before / after:.2f}x"])
    print(markdown_table(["Layer", "Dense cycles", "No-op only", "Skipping", "Gain"], table))


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("systolith").setLevel(logging.INFO)
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("picture", nargs="?", type=Path, default=HERE / "digit.png")
    try:
        main(parser.parse_args().picture)
    except systolith.SystolithError as error:
        sys.exit(str(error))
