"""Rules that name the errors a learner could make at one word of a parsed sentence."""
