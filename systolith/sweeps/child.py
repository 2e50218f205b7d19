"""The process that measures one point: POINT_AS_JSON FLOW_DIGEST. It prints the figures, or an `error`, as JSON."""

import json
import signal
import sys
from dataclasses import asdict

from systolith.boards.devices import find_device
from systolith.boards.synth import measure
from systolith.hdl.errors import SystolithError
from systolith.sweeps.points import Point
from systolith.sweeps.results import flow_digest

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the running tool is ended too
    point = Point(**json.loads(sys.argv[1]))
    try:
        if sys.argv[2] != flow_digest():
            raise SystolithError("the worker has another version of Systolith or its tools: install the same on all")
        params = point.params()
        result = measure(params, find_device(point.device), point.seed, suggest=False)
        print(json.dumps(asdict(result) | {"rates": params.rates(result.fmax_mhz)}, default=str))
    except (SystolithError, OSError) as error:
        print(json.dumps({"error": str(error)}))
