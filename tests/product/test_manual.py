import configparser
import re
import shutil
from pathlib import Path

import pytest

from slot_induction import SlotSettings
from slotmix_launch import cli
from slotmix_launch.flags import flagfiles

from . import manual

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    manual.write_stand_ins(folder := tmp_path_factory.mktemp("stand_ins"))
    return folder


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_of_a_page_work(page, sandbox, sizes, stand_ins, slotmix):
    if page.stem == "tutorial":  # It names the slots that the demo really finds.
        del sizes[SlotSettings]
    shutil.copytree(stand_ins, sandbox, dirs_exist_ok=True)
    manual.follow(manual.examples(page), slotmix)


def test_examples_are_found_and_those_that_reach_elsewhere_are_not_run(tmp_path):
    (page := tmp_path / "a.md").write_text(
        "slotmix is prose.\n\n    slotmix train \\\n      --a='b c'  # Why.\n    make\n\n"
        "```sh\nslotmix convert --input=$DATA\n```\n```python no-run\n\n    x\n```\n"
        "```yaml file=e.yml\nslots:\n```\n"
    )
    assert list(manual.examples(page)) == [
        ("command", ["train", "--a=b c"], "a.md:3", True),
        ("command", ["convert", "--input=$DATA"], "a.md:7", False),
        ("python", "\nx\n", "a.md:10", False),
        ("file", "slots:\n", "e.yml", True),
    ]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "BUILD_NOTES.md"], ids=lambda page: page.stem)
def test_each_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", prose):
        assert (target := page.parent / name if name else page).exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], name


def test_the_manual_names_every_command_flagfile_and_extra():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    wanted = {
        "flags.md": [*cli.COMMANDS, *(path.stem for path in flagfiles.BUNDLED.glob("*.flags"))],
        "install.md": list(setup["options.extras_require"]),
    }
    for page, names in wanted.items():
        text = (ROOT / "docs" / page).read_text("utf-8")
        assert [name for name in names if f"`{name}`" not in text] == [], page
