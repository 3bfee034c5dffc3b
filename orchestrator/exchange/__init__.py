"""What the scheduler and its agents say to each other through the campaign folder. Standard library only."""
