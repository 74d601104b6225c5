PYTHON ?= python3
VENV := .venv
NIRFUZZ := $(VENV)/bin/nirfuzz
DEMO := $(NIRFUZZ) fuzz --brief --seed 1

.PHONY: fuzz test clean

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

test: $(VENV)/bin/tox
	$(VENV)/bin/tox

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(NIRFUZZ): pyproject.toml | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/bin/tox: | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet 'tox>=4.21'

clean:
	rm -rf $(VENV) .tox build dist *.egg-info
