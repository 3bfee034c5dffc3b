"""Reading campaign.toml as plain tables. Light, since `status` needs the store's URL and nothing else."""

import tomllib
from pathlib import Path
from typing import Any

from orchestrator.errors import UserError


def read_tables(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        raise UserError(
            f"{path} does not exist. Start a campaign with `orchestrator init blank DIR`."
        ) from None
    except UnicodeDecodeError:
        raise UserError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(
            f"{path}: is not valid TOML: {error}. Text needs straight quotes, a pattern with \\ needs "
            "'single' ones, and numbers look like 0.5 or 1e4."
        ) from None
