"""`python -m benchmarks [NAME...]` prints the named benchmarks, or all, as Markdown."""

import importlib
import logging
import pkgutil
import sys

import benchmarks

logging.basicConfig(format="%(message)s")
logging.getLogger("systolith").setLevel(logging.INFO)

known = [
    module.name for module in pkgutil.iter_modules(benchmarks.__path__) if module.name not in ("__main__", "measure")
]
for name in sys.argv[1:] or known:
    if name not in known:
        sys.exit(f"there is no benchmark {name!r}: choose from {', '.join(known)}")
    importlib.import_module(f"benchmarks.{name}").main()
