"""Where jobs run. Each back end implements `interface.Backend`."""

from importlib import import_module

from orchestrator.backends.interface import Backend
from orchestrator.campaign.cluster import Cluster
from orchestrator.exchange.folder import Folder


def backend_for(cluster: Cluster, folder: Folder) -> Backend:
    kind: type[Backend] = getattr(
        import_module(f"{__name__}.{cluster.backend}"), f"{cluster.backend.title()}Backend"
    )
    return kind(cluster, folder)
