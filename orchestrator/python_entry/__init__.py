"""`orchestrator.run`: a campaign on a Python function, from a script or a notebook."""
