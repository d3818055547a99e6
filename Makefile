PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint wheel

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

$(VENV)/.installed: setup.cfg
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@
