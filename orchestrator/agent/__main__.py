"""`python -m orchestrator.agent CAMPAIGN_DIR --name JOB`, as job scripts call it."""

from orchestrator.agent import startup
from orchestrator.agent.job import Agent, Allocation


def main() -> None:
    # dask-jobqueue appends the options of a Dask worker.
    options = vars(startup.parser().parse_known_args()[0])
    Agent(startup.enter(options.pop("campaign_dir")), Allocation(**options)).run()


if __name__ == "__main__":
    main()
