"""The main process of a job: it claims offers and runs them. Standard library only."""
