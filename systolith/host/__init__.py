"""The host's side of the link to a board, and a simulated board to try it on."""
