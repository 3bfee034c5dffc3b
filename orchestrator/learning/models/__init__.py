"""Models of where a comparison holds. They see features and outcomes, and know nothing of trials in flight."""
