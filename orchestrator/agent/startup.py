"""What every agent's process does first."""

import argparse
import logging
import os
from pathlib import Path

from orchestrator.agent.process_group import adopt_orphans
from orchestrator.exchange import files
from orchestrator.exchange.folder import Folder


def parser() -> argparse.ArgumentParser:
    """The campaign folder, and the fields of an Allocation."""
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("campaign_dir")
    parser.add_argument("--name", required=True)
    parser.add_argument("--slots", type=int, default=1)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--gpus", type=int, default=0)
    parser.add_argument("--walltime", type=float)
    parser.add_argument("--elapsed", type=float, default=0)
    parser.add_argument("--idle-seconds", type=float, default=120)
    parser.add_argument("--notice-command")
    parser.add_argument("--unmanaged", action="store_true")
    return parser


def enter(campaign_dir: str) -> Folder:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    files.tighten_umask()
    adopt_orphans()
    # Relative paths keep working if the folder is renamed while we run.
    os.chdir(campaign_dir)
    return Folder(Path())
