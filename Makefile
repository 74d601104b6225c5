PYTHON ?= python3
VENV := .venv
NIRFUZZ := $(VENV)/bin/nirfuzz
DEMO := $(NIRFUZZ) fuzz --brief --seed 1
INSTALL := $(VENV)/bin/python -m pip install --quiet --constraint constraints.txt

.PHONY: fuzz quick test hooks lock clean

# Fails unless the historic passes show defects (exit 1) and the correct ones none.
fuzz: $(NIRFUZZ)
	@echo "== The five Python passes, with the defects of their first published versions"
	@$(DEMO) --target historic --cases 600; test $$? = 1
	@echo
	@echo "== The same passes, correct"
	@$(DEMO) --target builtin --cases 300
	@echo
	@echo "To see a finding in full:  $(NIRFUZZ) check FILE --target historic"
	@echo "To fuzz a real Mesa tree:  $(NIRFUZZ) mesa build PATH/TO/mesa --name mine"
	@echo "                           $(NIRFUZZ) fuzz --target mine"

quick: $(VENV)/bin/pytest
	$(VENV)/bin/pytest -q -rfE -n auto -m 'not (mesa or outside or slow or long)'

test: $(VENV)/bin/tox
	$(VENV)/bin/tox $(if $(LONG),-- -m "long or not long")

hooks: $(addprefix $(VENV)/bin/,pre-commit ruff clang-format)
	$(VENV)/bin/pre-commit install

lock: $(VENV)/bin/uv
	$(VENV)/bin/uv pip compile --quiet pyproject.toml --output-file constraints.txt \
		--extra test --group lint --group types --group tools $(if $(UPGRADE),--upgrade) \
		--universal --python-version 3.11 --no-annotate --custom-compile-command 'make lock'

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(NIRFUZZ): pyproject.toml constraints.txt | $(VENV)/bin/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/bin/pytest: pyproject.toml constraints.txt | $(VENV)/bin/python
	$(INSTALL) --editable '.[test]'
	@touch $@

$(addprefix $(VENV)/bin/,clang-format pre-commit ruff tox uv): constraints.txt | $(VENV)/bin/python
	$(INSTALL) $(@F)
	@touch $@

clean:
	rm -rf $(VENV) .tox build dist *.egg-info
