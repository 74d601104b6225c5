"""A campaign's summary in each form: text, JSON, HTML, JUnit and bug reports."""
