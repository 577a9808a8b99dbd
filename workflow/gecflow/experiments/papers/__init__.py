"""What the two papers published, and their claims as comparisons that a study can make."""
