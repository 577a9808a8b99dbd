"""What each rule does. A job is a function of the plan and its wildcards."""
