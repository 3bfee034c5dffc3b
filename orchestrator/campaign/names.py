"""Checks across the tables of campaign.toml: each name means one thing, and the rule's are defined."""

from difflib import get_close_matches

from orchestrator.campaign.rule import Rule
from orchestrator.campaign.settings import Settings
from orchestrator.campaign.space import Value
from orchestrator.errors import UserError


def check_names(settings: Settings) -> None:
    constants = {f"variants.{name}.constants": each.constants for name, each in settings.variants.items()}
    constants["constants"] = settings.constants
    built_in = ["campaign_dir", "python", "launcher", *["variant"] * bool(settings.variants)]
    for table, names in (("parameters", settings.parameters), *constants.items()):
        for name in names:
            if not name.isidentifier() or name.startswith("_"):
                raise UserError(
                    f"{table}.{name}: a name has letters, digits and _, and starts with a letter."
                )
            if name in built_in:
                raise UserError(f"{table}.{name}: that name is built in. Choose another.")
    for table, values in constants.items():
        for name, value in values.items():
            if not isinstance(value, Value) or value != value or value in (float("inf"), float("-inf")):
                raise UserError(f"{table}.{name}: must be text, a finite number or true/false.")
            if name in settings.parameters:
                raise UserError(f"{table}.{name}: is also a parameter. Rename one.")
    for name in sorted(settings.simulator.outputs.keys() & {*settings.parameters, *settings.constants}):
        raise UserError(f"simulator.outputs.{name}: is also a parameter or a constant. Rename one.")


def outputs_in(rule: Rule, settings: Settings) -> frozenset[str]:
    return rule.names - {*settings.parameters, *settings.constants}


def parse_rule(settings: Settings) -> Rule:
    try:
        rule = Rule(settings.goal.success)
    except UserError as error:
        raise UserError(f"goal.success: {error}") from None
    outputs = outputs_in(rule, settings)
    if not outputs:
        raise UserError("goal.success: names no output of the simulator, so no trial could tell anything.")
    declared = settings.simulator.outputs
    if declared and not (settings.simulator.result or settings.simulator.function):
        # Any other name may yet come from result.json, but a near miss is a slip.
        for name in sorted(outputs - declared.keys()):
            for close in get_close_matches(name, [*declared, *settings.parameters], n=1, cutoff=0.75):
                raise UserError(
                    f"goal.success: {name!r} is not defined. Did you mean {close!r}? If it comes from a "
                    'JSON result, say so with `result = "result.json"` under [simulator].'
                )
    return rule
