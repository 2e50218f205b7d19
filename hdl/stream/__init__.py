"""Stream ports, and the queue that takes back-pressure at a core's edge."""
