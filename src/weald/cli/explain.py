"""`weald explain`."""

from weald.cli import console
from weald.cli.arguments import AsJson, ModelFile


def explain_command(model: ModelFile, as_json: AsJson = False) -> None:
    """Show the columns that a model uses, how much each matters, and a tree's rules.

    Example: weald explain churn.weald
    """
    from weald.api.load import load_table_model

    console.show(load_table_model(model).explain(), as_json)
