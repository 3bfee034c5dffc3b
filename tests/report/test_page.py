"""The page as headless Chromium shows it, with every host name unresolvable."""

import html
import json
import re
import shutil
import subprocess

import pytest
import services
from harness import counting
from made_up import UNIT, cli, made_up

from orchestrator.errors import UserError
from orchestrator.report.findings import Findings
from orchestrator.report.html import render_page
from orchestrator.report.results import Results

# Runs beside the page, since the page's own policy admits no other script.
INSPECTOR = """<iframe src="report.html" width="1000" height="800"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, canvas = page.querySelector("canvas");
  const seen = {
    text: page.body.textContent,
    figures: [...page.images].filter((image) => image.naturalWidth).map((image) => image.parentElement.id),
    elements: [...new Set([...page.querySelectorAll("*")].map((element) => element.localName))],
    sources: [...page.querySelectorAll("[src], [href]")].map((e) => (e.src || e.getAttribute("href")).slice(0, 5)),
    saveable: [...page.querySelectorAll("a[download]")].every((link) => !link.hidden),
    overflows: page.documentElement.scrollWidth > 1000,
  };
  if (canvas) {
    frames[0].requestAnimationFrame = (draw) => setTimeout(draw);
    const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    seen.blue = pixels.filter((value, n) => n % 4 == 2 && value > pixels[n - 2] + 50).length / (pixels.length / 4);
    seen.before = canvas.toDataURL();
    canvas.dispatchEvent(new PointerEvent("pointermove", { buttons: 1, movementX: 60 }));
  }
  setTimeout(() => {
    if (canvas) seen.before = seen.before != canvas.toDataURL() && "turned";
    document.querySelector("pre").textContent = JSON.stringify(seen);
  }, 50);
};
</script>"""


@pytest.fixture
def browse(tmp_path):
    services.require(shutil.which("chromium"), "chromium is not installed")

    def browse(findings):
        (tmp_path / "report.html").write_text(render_page(findings), encoding="utf-8")
        (tmp_path / "inspector.html").write_text(INSPECTOR)
        options = [
            *("--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"),
            *("--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files"),
            *(
                "--virtual-time-budget=5000",
                "--enable-logging=stderr",
                f"--user-data-dir={tmp_path / 'profile'}",
            ),
        ]
        command = ["chromium", *options, "--dump-dom", (tmp_path / "inspector.html").as_uri()]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        assert ":CONSOLE" not in done.stderr, done.stderr
        seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", done.stdout, re.DOTALL)[1]))
        assert set(seen["sources"]) <= {"data:", "#"} and seen["saveable"] and not seen["overflows"]
        figures = {name.removeprefix("figure-") for name in seen["figures"]}
        return seen | {"text": " ".join(seen["text"].split()), "figures": figures}

    return browse


ALWAYS, SEVERAL, MANY = {"map", "progress", "weights"}, {"influence", "profiles"}, {"pairs", "slices"}


@pytest.mark.parametrize(
    ("name", "figures", "words"),
    [
        ("interval", ALWAYS, "1 to 10000 kg, log scale"),
        ("two_discs", ALWAYS | SEVERAL, "Separate regions2"),
        ("ball_with_crashes", ALWAYS | SEVERAL | MANY | {"failures"}, "likelier to fail than not on"),
        ("categories", ALWAYS | SEVERAL | MANY, "Only points with speed + layers < 13"),
        ("ten_parameters", ALWAYS | SEVERAL | MANY, "3 of the 10 parameters"),
        ("no_success", {"map", "pairs", "progress"}, "No success has been found"),
    ],
)
def test_the_page_shows_what_the_campaign_has(browse, findings_of, name, figures, words):
    seen = browse(findings_of(name))
    assert seen["figures"] == figures and words in seen["text"]
    if name in ("ball_with_crashes", "ten_parameters"):
        assert seen["blue"] > 0.02 and seen["before"] == "turned"
    else:
        assert "canvas" not in seen["elements"]


def test_names_and_messages_stay_text(browse, tmp_path):
    markup = "</script><marquee>$\\frac{$ & \x1b"
    parameters = {"a": UNIT | {"unit": markup}, "b": UNIT, "c": UNIT, "kind": {"choices": [markup, "$x^$"]}}
    study = made_up(tmp_path / "<blink>", parameters, lambda a, **_: None if a > 0.9 else a - 0.4, 30)
    results = Results.read(study.folder)
    vars(results.failures[-1])["message"] = "<video src=x>"
    seen = browse(Findings(results))
    assert not {"marquee", "blink", "video"} & set(seen["elements"]) and seen["before"] == "turned"
    for text in ("</script><marquee>$\\frac{$ & \\x1b", "<blink>", "<video src=x>"):
        assert text in seen["text"]


def test_a_report_before_and_during_a_run_with_a_half_edited_file(study, capsys):
    page = study.root / "report.html"
    cli("report", study.write(simulator={"command": counting("--gate")}).root)
    assert "No trial has completed" in page.read_text() and not study.folder.state.exists()

    scheduler = study.start()
    study.wait_for_starts(2)
    whole = study.folder.campaign_file.read_text()
    study.folder.campaign_file.write_text(whole[:30])
    cli("report", study.root)
    assert "not in force" in capsys.readouterr().err
    study.folder.campaign_file.write_text(whole)
    study.open_gate()
    study.finish(scheduler)
    study.assert_complete(4)

    cli("report", study.root, "--output", study.root / "out" / "page.html")
    assert "4 attempts used" in (study.root / "out" / "page.html").read_text()
    with pytest.raises(UserError, match=r"ends in \.html"):
        cli("report", study.root, "--output", study.folder.campaign_file)
