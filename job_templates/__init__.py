"""Campaign folders that `orchestrator init` copies, one folder a template."""
