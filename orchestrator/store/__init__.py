"""The trial store. Only `records` is free of SQLAlchemy, and only it is seen by the scheduler's decisions."""
