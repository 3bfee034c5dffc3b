"""campaign.toml as typed objects. Nothing here imports NumPy, SQLAlchemy or Dask."""
