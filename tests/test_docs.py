"""The README, the manual and the examples run as written."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from processes import run_python

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_as_one_script(page, tmp_path, monkeypatch):
    blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
    monkeypatch.chdir(tmp_path)
    printed = run_python(*blocks, MPLBACKEND="agg")
    # A comment after `print(...)` that begins with "->" shows what it prints.
    for shown in re.findall(r"print\(.*\)  # -> (.*)", "".join(blocks)):
        assert shown in printed.splitlines()


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link


def run(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


def test_the_demo_finds_the_vowels():
    assert ": a e i o u y (space)\n" in run("-m", "chmm.demo").stdout


def test_the_demo_reads_a_file(data, tmp_path):
    letters = data / "textbook" / "english_letters_50000.txt"
    assert ": a e i o u (space)\n" in run("-m", "chmm.demo", letters).stdout
    assert "cannot read" in run("-m", "chmm.demo", tmp_path / "absent.txt").stderr


def test_the_genome_example_finds_the_segments_of_lambda(data):
    result = run(ROOT / "examples" / "gc_segments.py", data / "genome" / "lambda_phage.fa")
    assert len(result.stdout.splitlines()) == 7, result.stderr
    assert "-66678.07" in result.stderr


def test_the_genome_example_takes_gzip_lower_case_and_gaps(tmp_path):
    import gzip

    text = f">one\n{'atta' * 500}{'N' * 50}{'GCcgGA' * 500}\n>empty\n\n>two\n{'TAAT' * 300}\n"
    text += ">unknown\nNNNN\n"
    (tmp_path / "x.fa.gz").write_bytes(gzip.compress(text.encode()))
    result = run(ROOT / "examples" / "gc_segments.py", tmp_path / "x.fa.gz")
    rows = [line.split("\t") for line in result.stdout.splitlines()]
    assert [(row[0], row[3]) for row in rows] == [
        ("one", "AT-rich"),
        ("one", "GC-rich"),
        ("two", "AT-rich"),
    ], result.stderr
