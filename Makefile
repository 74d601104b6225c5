PYTHON ?= python3
VENV := .venv

.PHONY: test clean

test: $(VENV)/bin/tox
	$(VENV)/bin/tox

$(VENV)/bin/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/bin/tox: | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet 'tox>=4.21'

clean:
	rm -rf $(VENV) .tox build dist *.egg-info
