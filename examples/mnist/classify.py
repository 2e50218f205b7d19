"""Classifies a picture of a digit on the engine's RTL, and shows what skipping zeros saves in each layer.

python examples/mnist/classify.py [PICTURE]
"""

import logging
import sys
from pathlib import Path
from typing import Any

import systolith
from systolith.network.inputs import read_samples
from systolith.toolchain.datasheet import markdown_table

HERE = Path(__file__).parent


def main(picture: Path, **engine: Any) -> None:
    pixels = read_samples(picture, (1, 28, 28))
    if pixels.mean() > 127:  # the network knows light digits on a dark ground
        pixels = 255 - pixels
    dense, skipping = (
        systolith.infer(HERE / "model.onnx", pixels / 255, zero_skip=on, **engine).report for on in (False, True)
    )
    print(f"The digit is {skipping['class']}.\n")

    rows = [(a["name"], a["cycles"], b["cycles"]) for a, b in zip(dense["layers"], skipping["layers"], strict=True)]
    rows.append(
        ("All, with input and output", round(dense["cycles_per_inference"]), round(skipping["cycles_per_inference"]))
    )
    print(
        markdown_table(
            ["Layer", "Dense cycles", "Skipping", "Gain"], ([*row, f"{row[1] / row[2]:.2f}x"] for row in rows)
        )
    )


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("systolith").setLevel(logging.INFO)
    try:
        main(Path(sys.argv[1]) if sys.argv[1:] else HERE / "digit.png")
    except systolith.SystolithError as error:
        sys.exit(str(error))
