"""The public verbs, one to a module. The command line calls these."""
