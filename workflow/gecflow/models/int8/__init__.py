"""Running a network in int8 on a CPU. docs/performance.md explains the scheme."""
