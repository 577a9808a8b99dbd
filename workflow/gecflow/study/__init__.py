"""The typed study config, and the jobs that it implies."""
