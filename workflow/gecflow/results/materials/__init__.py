"""The parts of a study's config that its experiments draw on."""
