"""One set of models for the command line, YAML files and the Prefect UI's forms."""
