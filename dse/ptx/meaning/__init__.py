"""What each lowered operation computes. `integer_lane` and `real_lane` say it for the tracer and the executor."""
