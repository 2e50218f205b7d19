"""For each kind of core, how a user's files and arrays become a job."""
