import configparser
import re
import shutil
from pathlib import Path

import huggingface_hub
import pytest

from slot_induction import ENCODER, SlotSettings
from slotmix import pretrained
from slotmix_launch import cli
from slotmix_launch.flags import flagfiles

from . import manual

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "prior/README.md"]
TUTORIAL = ROOT / "docs/tutorial.md"


@pytest.fixture(scope="session")
def stand_ins(tmp_path_factory):
    manual.write_stand_ins(folder := tmp_path_factory.mktemp("stand_ins"))
    return folder


@pytest.fixture(scope="session")
def real_encoder(data):
    """The folder of the prior's encoder, which is downloaded if need be."""
    assert pretrained.load_encoder(ENCODER).identity
    return Path(huggingface_hub.try_to_load_from_cache(ENCODER, "config.json")).parent


def test_the_tutorial_names_the_slots_that_are_really_found(real_encoder, sandbox, sizes, slotmix):
    del sizes[SlotSettings]
    (sandbox / ENCODER).parent.mkdir()
    (sandbox / ENCODER).symlink_to(real_encoder)  # A folder of that name comes before the hub.
    manual.follow(manual.examples(TUTORIAL), slotmix)
    examples = (sandbox / "runs/slots/curated/rasa/data/nlu.yml").read_text("utf-8")
    assert "from [Boston](origin) to [New York](destination)" in examples


@pytest.mark.parametrize("page", [p for p in PAGES if p != TUTORIAL], ids=lambda page: page.stem)
def test_the_examples_of_a_page_work(page, sandbox, stand_ins, slotmix):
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
