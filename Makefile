PYTHON ?= python3
VENV ?= .venv
CHROMIUM ?= chromium
BIN := $(VENV)/bin

.PHONY: demo test lint wheel picture

demo: $(VENV)/.installed
	$(BIN)/python launch/train.py --flagfile=slots_demo --workdir=runs/slots_demo

test: $(VENV)/.installed
	$(BIN)/python -m pytest -n 2 --dist worksteal

# mypy names a package after its folder, so launch/ is linked under the name it is imported by.
lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build/typing && ln -sfn ../../launch build/typing/slotmix_launch
	MYPYPATH=build/typing $(BIN)/mypy -p slotmix -p slot_induction -p mixseq -p slotmix_launch

wheel: $(VENV)/.installed
	$(BIN)/python .ci/check_wheel.py

# The top of the chat's report at twice the resolution, in few enough colours to stay small.
picture: $(VENV)/.installed
	$(BIN)/python launch/train.py --flagfile=slots_demo_chat --workdir=runs/chat
	$(CHROMIUM) --headless --disable-background-networking --hide-scrollbars --window-size=1000,1000 \
	  --force-device-scale-factor=2 --screenshot=docs/report.png file://$(CURDIR)/runs/chat/report.html
	$(BIN)/python -c "from PIL import Image; path = 'docs/report.png'; \
	  Image.open(path).crop((0, 30, 2000, 1640)).convert('RGB').quantize(128).save(path, optimize=True)"

$(VENV)/.installed: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@
