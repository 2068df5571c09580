"""`casecast labels`. Each subcommand's module is imported only when it runs."""

from cyclopts import App

SUBCOMMANDS = {
    "parse": "Find the style, action, business object and addition of labels.",
    "lint": "Check the labels of models and logs against naming rules.",
    "fix": "Reword the activities of models as verb and object.",
    "merge": "Propose which activities of a log mean the same, as a file for --map.",
    "train": "Fit a tagger to annotated labels and save it.",
    "evaluate": "Score a tagger on annotated labels.",
}

labels = App(name="labels", help="Analyse activity labels.")
for _order, (_name, _help) in enumerate(SUBCOMMANDS.items()):
    labels.command(f"casecast.cli.labels.{_name}:{_name}", name=_name, help=_help, sort_key=_order)
