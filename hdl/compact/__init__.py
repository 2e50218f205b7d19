"""The 2x4 engine with networks, built for area: it fits an iCE40 UP5K beside the board's shell."""
