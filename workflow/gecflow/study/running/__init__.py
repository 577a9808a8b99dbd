"""Running a study: what Snakemake is told to start, and what happens around each job."""
