"""`python -m benchmarks.mutation CORE...`"""

import logging
import sys

from benchmarks.mutation import main

logging.basicConfig(format="%(message)s", level=logging.INFO)
main(sys.argv[1:])
