"""Alembic runs this, inside the transaction that `database.migrate` opened."""

from alembic import context

from orchestrator.store.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
