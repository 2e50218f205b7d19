"""Animated pictures of a core at work. A core lays out a `Scene`; the terminal and the page only play it."""
