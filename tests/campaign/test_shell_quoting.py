import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.campaign.rendering import CommandTemplate
from orchestrator.errors import UserError

NASTY = st.text("ab '\"\\$`();|&<>#*?~!{}\n\t=é", min_size=1, max_size=8)
PLACES = [
    "{{ v }}",
    "'{{ v }}'",
    '"{{ v }}"',
    '''"$(printf %s "{{ v }}"; echo .)"''',
    '''"$(printf %s {{ v }}; echo .)"''',
]
BEFORE = [
    "",
    "# it's a comment\n",
    ": \\' \"'\" '\"' '\\' ${HOME} \"#\" \"${HOME}'\" a#b\n",
    ": '# ' \"(\" '$(('; ",
]


def render(command, value):
    return CommandTemplate(command, "command", ["v"]).render({"v": value})


@settings(max_examples=250)
@given(NASTY, st.sampled_from(PLACES), st.sampled_from(BEFORE))
def test_bash_gets_the_value_as_one_word_wherever_it_stands(value, place, before):
    command = render(f"{before}printf '[%s]' {place} {place}", value)
    printed = subprocess.run(["bash", "-e", "-c", command], capture_output=True, text=True, check=True).stdout
    assert printed == f"[{value}{'.' * ('$(' in place)}]" * 2


@pytest.mark.parametrize(
    "command",
    [
        "cat <<EOF\n{{ v }}\nEOF",
        "echo `echo {{ v }}`",
        "echo $(( {{ v }} ))",
        "echo ${x:-{{ v }}}",
        "echo $'{{ v }}'",
        "echo \\{{ v }}",
        "true # {{ v }}",
        'bash -c "sim {{ v }}"',
        "srun sh -c 'sim {{ v }}'",
        "eval sim {{ v }}",
    ],
)
def test_where_quoting_is_not_enough_only_plain_values_pass(command):
    assert "1.5e-07" in render(command, 1.5e-7)
    with pytest.raises(UserError, match="cannot be kept as text"):
        render(command, "a; b")
